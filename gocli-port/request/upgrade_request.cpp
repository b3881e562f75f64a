#include "request/upgrade_request.hpp"

#include "base/digest.hpp"
#include "plan/skew.hpp"
#include "request/addon_request.hpp"
#include "request/driver_request.hpp"
#include "request/kernel_request.hpp"
#include "request/module_request.hpp"
#include "request/topology_request.hpp"
#include "request/user_folder.hpp"
#include "store/secrets.hpp"
#include "vm/host.hpp"

namespace kci {
namespace {

/// One of these that is unset is taken away. Any other setting then stays as the cluster has it.
const Strings gates_and_dropins{"K8S_FEATURE_GATES", "K8S_API_RUNTIME_CONFIG", "KUBEVIRTCI_DROPINS"};

using Values = std::map<std::string, std::string>;

Values revealed(Values request, const std::map<std::string, Secret>& secret_request) {
    for (const auto& [id, value] : secret_request) request[id] = value.reveal();
    return request;
}

/// As a record holds them, which is by their content for files.
Values given_values(const Settings& settings, const Folders& folders, const GuestSpec& guest) {
    Values values = revealed(settings.request(), settings.secret_request());
    const auto by_content = [&](const std::string& id, const std::function<std::string()>& digest) {
        if (values.contains(id)) values[id] = "content " + digest();
    };
    const auto own_builds = [&] {
        return ImageStore(folders.images(),
                          {.runtime = {runtime_called(guest.runtime), settings.text("KUBEVIRTCI_NODE_RUNTIME_DIR")},
                           .sources = {settings.text("KUBEVIRTCI_KUBERNETES_DIR")}},
                          {});
    };
    by_content("KUBEVIRTCI_TOPOLOGY", [&] { return chosen_topology(settings).digest; });
    by_content("KUBEVIRTCI_MODULES", [&] { return digest_of(own_modules(settings)); });
    by_content("KUBEVIRTCI_KERNEL", [&] { return asked_tailoring(settings).kernel_digest; });
    by_content("KUBEVIRTCI_KUBERNETES_DIR", [&] { return own_builds().own_build_digest(); });
    by_content("KUBEVIRTCI_NODE_RUNTIME_DIR", [&] { return own_builds().own_runtime_digest(); });
    return values;
}

void inherit_from(const ClusterRecord& record, const Folders& folders, Settings& settings) {
    Values given = given_values(settings, folders, record.guest),
           stored = revealed(record.request, record.secret_request);
    Strings fixed;
    for (const auto& setting : setting_table()) {
        const std::string id = setting.id();
        if (setting.role != Role::cluster || includes(gates_and_dropins, id)) continue;
        if (!settings.is_given(setting)) {
            settings.inherit(setting, stored[id]);
        } else if (given[id] != stored[id] && !is_upgradable(id, record)) {
            fixed.push_back(settings.quote(setting));
        }
    }
    settings.inherit(setting_named("--nfs-data"), stored["--nfs-data"]);
    if (fixed.empty()) return;
    refuse(
        "the cluster {} was not made with {}, and `upgrade` changes only the provider, gates and drop-ins. Unset {}, "
        "or "
        "make another cluster.",
        record.name, join(fixed, " or "), fixed.size() == 1 ? "that" : "those");
}

/// It may name the cluster, and then stays the same through every upgrade.
void require_known_provider(const Settings& settings, const ClusterRecord& record, const UpgradeWish& wish) {
    const std::string given = settings.text("KUBEVIRT_PROVIDER");
    if (!wish.provider.empty() || !settings.is_given("KUBEVIRT_PROVIDER") ||
        includes(Strings{record.name, record.guest.provider.name, Values(record.request)["KUBEVIRT_PROVIDER"]}, given))
        return;
    refuse("{} is not the provider of the cluster {}, which has {}. To take it there, add --to {}.",
           settings.quote("KUBEVIRT_PROVIDER"), record.name, record.guest.provider.name, given);
}

/// Whoever asks for another minor may simply have left them out.
void require_gates_given(const Settings& settings, const ClusterRecord& record) {
    for (const auto& id : gates_and_dropins) {
        if (!record.request.contains(id) || settings.is_given(setting_named(id))) continue;
        refuse(
            "the cluster {} has {}, and this step would take it away. Set it again{}, or first run `kci upgrade` "
            "without --to if it is to go.",
            record.name, id, id == "KUBEVIRTCI_DROPINS" ? "" : " to " + printable(record.request.at(id)));
    }
}

/// Whether the control planes are among the nodes.
bool moves_control_plane(const ClusterRecord& record, const std::vector<int>& nodes) {
    Strings left_out;
    for (const int node : record.control_planes()) {
        if (!includes(nodes, node)) left_out.push_back(node_name(node));
    }
    if (left_out.empty() || left_out.size() == record.control_planes().size()) return left_out.empty();
    refuse("the control planes go together, one after the other. Name {} too.", join(left_out, " and "));
}

void require_one_minor(const Provider& from, const Provider& to) {
    const int present = minor_number(from.kubernetes), step = minor_number(to.kubernetes) - present;
    if (std::abs(step) <= 1) return;
    refuse("--to {} is {} minors from {}, and Kubernetes moves one at a time. Go to k8s-1.{} first.", to.name,
           std::abs(step), from.name, present + (step > 0 ? 1 : -1));
}

class UpgradePlanner {
  public:
    UpgradePlanner(Settings settings, const Folders& folders, const ClusterRecord& record)
        : settings_(std::move(settings)),
          folders_(folders),
          record_(record),
          present_(record.guest),
          request_{record} {}

    UpgradeRequest plan(const UpgradeWish& wish) && {
        require_known_provider(settings_, record_, wish);
        if (!wish.provider.empty()) require_gates_given(settings_, record_);
        inherit_from(record_, folders_, settings_);
        const std::vector<int> nodes = wish.nodes.empty() ? record_.node_numbers() : wish.nodes;
        const bool with_control_plane = moves_control_plane(record_, nodes);
        std::optional<Provider> asked;
        if (!wish.provider.empty())
            asked = provider_called(settings_, wish.provider, "--to " + printable(wish.provider));
        const Provider& leading = with_control_plane && asked ? *asked : present_.provider;
        require_one_minor(present_.provider, leading);

        plan_with(leading.name == present_.provider.name ? present_.provider : leading);
        std::map<int, Provider> kubelets;
        for (const int node : record_.node_numbers()) {
            kubelets[node] =
                includes(nodes, node) ? asked.value_or(present_.provider_of(node)) : present_.provider_of(node);
            check_skew(with_control_plane ? plan_.guest : present_, kubelets[node], node_name(node));
        }
        if (leading.name != present_.provider.name) change_release(leading);
        check_plan_against(plan_, facts_of(leading));
        if (with_control_plane) adopt_plan();
        for (const int node : record_.node_numbers())
            request_.target.guest.own_setups[node_name(node)] =
                includes(nodes, node) ? setup_with(node, kubelets.at(node)) : present_.setup(node);
        // The earlier ones stay among them, since a node that is left out keeps its files.
        for (const auto& path : plan_.own_files) {
            if (!includes(record_.own_files, path)) request_.target.own_files.push_back(path);
        }
        request_.target.pending = Operation{.kind = Operation::Kind::upgrade, .nodes = nodes};
        return std::move(request_);
    }

  private:
    void plan_with(const Provider& provider) {
        settings_.inherit(setting_named("KUBEVIRT_PROVIDER"), provider.name);
        dropins_ = read_user_folder(settings_, "KUBEVIRTCI_DROPINS");
        plan_ = plan_again(settings_, present_, provider, probe_host(record_.qemu, present_.machine.accel), dropins_,
                           read_own_addons(asked_addons(settings_)));
        request_.warnings = settings_.warnings();
        append(request_.warnings, plan_.warnings);
    }

    /// A record's own copy of a provider does not say where its programs come from.
    [[nodiscard]] ImageStore store_of(const Provider& provider) const {
        return releases_of(settings_, folders_, provider_called(settings_, provider.name, provider.name),
                           present_.runtime);
    }

    Release release_of(const Provider& provider) {
        auto& known = request_.releases;
        if (!known.contains(provider.name)) known[provider.name] = store_of(provider).ensure_release(request_.locks);
        return known.at(provider.name);
    }

    ImageFacts facts_of(const Provider& provider) {
        const auto of_node_image = store_of(provider).cached_facts();
        return of_node_image ? *of_node_image : release_of(provider).facts;
    }

    void change_release(const Provider& provider) {
        const Release release = release_of(provider);
        plan_.guest.release = release.id;
        plan_.guest.provider.kubernetes = kubernetes_in(release.facts.variables);
        for (const char* name : {"kubernetesVersion", "etcdTag"})
            request_.target.image_variables[name] = release.facts.variables.at(name);
    }

    void adopt_plan() {
        ClusterRecord& target = request_.target;
        target.guest = plan_.guest;
        target.dropins_digest = dropins_.empty() ? "" : digest_of_files(dropins_);
        if (plan_.request.contains("KUBEVIRTCI_DROPINS"))
            plan_.request["KUBEVIRTCI_DROPINS"] = effect_of_dropins(plan_.guest);
        for (const auto& setting : setting_table()) {
            const std::string id = setting.id();
            if (!is_upgradable(id, record_)) continue;
            target.request.erase(id);
            if (plan_.request.contains(id)) target.request[id] = plan_.request.at(id);
            if (plan_.secret_request.contains(id)) target.secret_request[id] = plan_.secret_request.at(id);
        }
        if (!is_upgradable("KUBEVIRTCI_DRA_DRIVER", record_) || !settings_.is_set("KUBEVIRTCI_DRA_DRIVER")) return;
        require_devices_for_driver(settings_, target.guest);
        target.own_driver = asked_driver(settings_);
        target.own_driver_missing = target.own_driver.is_given();
    }

    NodeSetup setup_with(int node, const Provider& kubelet) {
        NodeSetup setup = plan_.guest.usual_setup(node);
        if (kubelet.name != setup.provider.name) {
            setup = with_older_kubelet(plan_.guest, node, kubelet);
            drop_unknown_gates(setup.role, facts_of(kubelet).gates);
        }
        const NodeSetup now = present_.setup(node);
        if (now.provider.name == kubelet.name && !now.mixes_programs) {
            std::tie(setup.provider, setup.release) = std::tie(now.provider, now.release);
        } else {
            const Release release = release_of(kubelet);
            setup.release = release.id;
            setup.provider.kubernetes = kubernetes_in(release.facts.variables);
        }
        return setup;
    }

    Settings settings_;
    const Folders& folders_;
    const ClusterRecord& record_;
    const GuestSpec& present_;
    UpgradeRequest request_;
    FileTree dropins_;
    Plan plan_;
};

}  // namespace

bool is_upgradable(const std::string& id, const ClusterRecord& record) {
    if (id.starts_with("KUBEVIRTCI_DRA_DRIVER"))
        return record.guest.device_api == DeviceApi::none && !record.request.contains("KUBEVIRTCI_DRA_DRIVER");
    return includes(gates_and_dropins, id) || id == "KUBEVIRTCI_DRA" || id == "KUBEVIRTCI_KUBEVIRT_LEGACY";
}

UpgradeRequest make_upgrade_request(Settings settings, const Folders& folders, const ClusterRecord& record,
                                    const UpgradeWish& wish) {
    return UpgradePlanner(std::move(settings), folders, record).plan(wish);
}

}  // namespace kci
