#include "request/forecast.hpp"

#include <set>

#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "model/addressing.hpp"
#include "supply/image_layout.hpp"
#include "supply/image_source.hpp"

namespace kci {
namespace {

using Labels = std::map<std::string, std::string>;

std::string title_of_object(const Json& object) {
    return fmt::format("the {} {}", text_at(object, "/kind"), text_at(object, "/metadata/name"));
}

/// Those that the kubelet, kubeadm and kci give it.
Labels labels_of_node(const GuestSpec& guest, int node) {
    Labels labels{{"kubernetes.io/hostname", node_name(node)}};
    for (const std::string domain : {"kubernetes.io", "beta.kubernetes.io"})
        labels.insert({{domain + "/os", "linux"}, {domain + "/arch", "amd64"}});
    if (guest.plans_control_plane(node)) labels["node-role.kubernetes.io/control-plane"];
    if (!guest.plans_control_plane(node) || guest.nodes == guest.control_planes)
        labels["node-role.kubernetes.io/worker"];
    for (const auto& device : hot_plugged(devices_of_node(guest, node)))
        labels[kind_called(device.kind).hot_plug()->node_label(guest.offering)] = "true";
    const auto& flags = guest.role(node).kubelet_flags;
    for (const auto& given : split(flags.contains("node-labels") ? flags.at("node-labels") : "", ','))
        labels[given.substr(0, given.find('='))] = given.substr(given.find('=') + 1);
    return labels;
}

/// As a selector writes it. Empty if the node meets the requirement.
std::string unmet(const Json& requirement, const Labels& labels) {
    const std::string key = text_at(requirement, "/key"), relation = text_at(requirement, "/operator");
    Strings values;
    for (const auto& value : dig(requirement, "/values")) values.push_back(scalar_text(value));
    const bool has_key = labels.contains(key), has_value = has_key && includes(values, labels.at(key));
    if (relation == "In") return has_value ? "" : key + "=" + join(values, "|");
    if (relation == "NotIn") return has_value ? key + "!=" + join(values, "|") : "";
    if (relation == "DoesNotExist") return has_key ? "!" + key : "";
    return has_key ? "" : key;
}

Strings labels_lacking(const Json& pod, const Labels& labels) {
    Strings lacking, of_terms;
    for (const auto& wanted : dig(pod, "/nodeSelector").items())
        lacking.push_back(
            unmet({{"key", wanted.key()}, {"operator", "In"}, {"values", Json::array({wanted.value()})}}, labels));
    // One term is enough.
    for (const auto& term :
         dig(pod, "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms")) {
        Strings own;
        for (const auto& requirement : dig(term, "/matchExpressions")) own.push_back(unmet(requirement, labels));
        std::erase(own, "");
        of_terms.push_back(join(own, ", "));
    }
    if (!includes(of_terms, "")) lacking.push_back(join(of_terms, " or "));
    std::erase(lacking, "");
    return lacking;
}

class Forecaster {
  public:
    /// `is_alone` if no add-on beside it could bring what it lacks.
    Forecaster(const Request& request, Forecast forecast, bool is_alone)
        : guest_(request.plan.guest), forecast_(std::move(forecast)), is_alone_(is_alone) {
        for (int node = 1; node <= guest_.nodes; ++node) nodes_.push_back(labels_of_node(guest_, node));
        breakage_of([&] { facts_ = request.images.cached_facts(); });
    }

    /// `arrives` tells whether the host brings the nodes an image.
    Forecast run(const std::function<bool(const ImageName&)>& arrives, bool is_driver) {
        find_unserved_kinds(is_driver);
        std::set<std::string> images;
        for (const auto& object : placed_workloads()) {
            for (const auto& container : containers_of(object)) {
                const std::string name = text_at(container, "/image");
                const auto image = ImageName::parse(name);
                if (!image || !lacks(*image, text_at(container, "/imagePullPolicy"), arrives) ||
                    !images.insert(name).second)
                    continue;
                add(fmt::format(
                        "no node will have the image {} of {}, and none can pull it. {}", name, title_of_object(object),
                        is_driver ? "Put its archive beside the driver, or name it in KUBEVIRTCI_DRA_DRIVER_IMAGES."
                                  : "Run `kci addon fetch` while you are online, or set KUBEVIRTCI_IMAGE_MIRROR."),
                    facts_ || image->registry != "registry.k8s.io");
            }
        }
        return std::move(forecast_);
    }

  private:
    void add(const std::string& text, bool is_certain) {
        forecast_.obstacles.push_back({text, is_certain && is_alone_});
    }

    [[nodiscard]] bool lacks(const ImageName& image, const std::string& policy,
                             const std::function<bool(const ImageName&)>& arrives) const {
        if (policy != "Never" && !guest_.machine.offline && !image.is_of_the_cluster()) return false;
        const std::string name = image.in_full();
        const bool is_ours =
            name == "localhost/kci/tools:v1" || (guest_.builtin_driver && name == "localhost/kci/driver:v1");
        return !is_ours && !(facts_ && includes(facts_->container_images, name)) && !arrives(image);
    }

    /// By the version of the API alone, since each minor adds kinds.
    void find_unserved_kinds(bool is_driver) {
        std::set<std::string> served = render_template("api-versions.yaml").front(), defined;
        served.insert("resource.k8s.io/" + name_of(guest_.provider.dra_api));
        for (const auto& object : forecast_.objects) {
            const std::string group = text_at(object, "/spec/group");
            if (text_at(object, "/kind") == "APIService") served.insert(group + "/" + text_at(object, "/spec/version"));
            for (const auto& version : dig(object, "/spec/versions"))
                defined.insert(
                    fmt::format("{} of {}/{}", text_at(object, "/spec/names/kind"), group, text_at(version, "/name")));
        }
        const std::string configuration = guest_.cluster_configuration.dump();
        const bool serves_more = contains(configuration, "api/all=true") || contains(configuration, "api/beta=true") ||
                                 contains(configuration, "api/alpha=true");
        for (const auto& object : forecast_.objects) {
            const std::string version = text_at(object, "/apiVersion"),
                              kind = text_at(object, "/kind") + " of " + version;
            if (served.contains(version) || contains(configuration, version + "=true") || !defined.insert(kind).second)
                continue;
            // An add-on waits for the kinds that its own operator defines.
            add(fmt::format("nothing serves the kind {}, which {} has. Install what defines it as an add-on, or leave "
                            "the object out.",
                            kind, title_of_object(object)),
                is_driver && !serves_more);
        }
    }

    /// Notes those that fit no node, and returns the others.
    Json placed_workloads() {
        Json placed = Json::array();
        std::vector<std::pair<std::string, bool>> unplaced;
        for (const auto& object : forecast_.objects) {
            if (containers_of(object).empty() || dig(object, "/spec/replicas") == 0) continue;
            const Json& pod = dig(object, text_at(object, "/kind") == "Pod" ? "/spec" : "/spec/template/spec");
            const auto fits = [&](const Labels& labels) { return labels_lacking(pod, labels).empty(); };
            if (std::any_of(nodes_.begin(), nodes_.end(), fits)) {
                placed.push_back(object);
                continue;
            }
            unplaced.emplace_back(
                fmt::format(
                    "no node has the labels that {} needs: {}. Give them with the kubelet's flag node-labels in "
                    "a drop-in, or with `kci kubectl label nodes` after `up`.",
                    title_of_object(object), join(labels_lacking(pod, nodes_.back()), ", ")),
                text_at(object, "/kind") == "DaemonSet");
        }
        // Another may label the nodes, or be the same program for other ones.
        const bool has_daemon = std::any_of(placed.begin(), placed.end(),
                                            [](const Json& object) { return object.at("kind") == "DaemonSet"; });
        for (const auto& [text, is_daemon] : unplaced) add(text, !is_daemon || !has_daemon);
        return placed;
    }

    const GuestSpec& guest_;
    Forecast forecast_;
    bool is_alone_;
    std::vector<Labels> nodes_;
    std::optional<ImageFacts> facts_;
};

}  // namespace

Forecast forecast_of_driver(const Request& request) {
    const DriverSource& source = request.plan.own_driver;
    if (!source.is_given()) return {};
    Strings loaded;
    for (const auto& image : request.driver.images) {
        const auto name = fs::is_regular_file(image) ? std::nullopt : ImageName::parse(image);
        append(loaded, name ? Strings{name->in_full(), name_in_podman(image)} : image_names_in(image));
    }
    const auto is_loaded = [&](const ImageName& image) { return includes(loaded, image.in_full()); };
    const Forecast forecast{"the driver " + source.path, request.driver.objects, request.driver.images};
    return Forecaster(request, forecast, request.plan.addons.empty()).run(is_loaded, true);
}

std::vector<Forecast> all_forecasts(const Request& request, const AddonSupplier& supplier) {
    std::vector<Forecast> forecasts;
    const auto is_supplied = [&](const ImageName& image) {
        return !image.is_of_the_cluster() &&
               (supplier.images.may_pull(image) || supplier.images.cached(image.on_nodes()));
    };
    for (const auto& addon : request.plan.addons) {
        if (!addon.own) continue;
        // A warm entry or the user may bring an add-on's images, and an operator may do the rest.
        forecasts.push_back(
            Forecaster(request, {"the add-on " + addon.name, supplier.preview(addon)}, false).run(is_supplied, false));
    }
    if (request.plan.own_driver.is_given()) forecasts.push_back(forecast_of_driver(request));
    return forecasts;
}

std::string summary_of(const Json& object) {
    Strings images;
    for (const auto& container : containers_of(object)) images.push_back(text_at(container, "/image"));
    return fmt::format("{} {}{}", text_at(object, "/kind"), text_at(object, "/metadata/name"),
                       images.empty() ? "" : ", with " + join(images, ", "));
}

}  // namespace kci
