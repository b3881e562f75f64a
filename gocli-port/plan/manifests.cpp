#include "plan/manifests.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "contract/side_channel.hpp"
#include "model/addressing.hpp"
#include "plan/variables.hpp"

namespace kci {
namespace {

void add(Json& list, const Json& more) { list.insert(list.end(), more.begin(), more.end()); }

/// Each node asks a server of its own, so that no question goes to a node that is lost.
void spread_dns(Json& manifests) {
    for (Json& object : manifests) {
        if (object.at("kind") == "Service") object["spec"]["internalTrafficPolicy"] = "Local";
        if (object.at("kind") != "Deployment") continue;
        object["kind"] = "DaemonSet";
        object["spec"].erase("replicas");
        object["spec"]["template"]["spec"].erase("nodeSelector");
    }
}

Json dns_manifests(const GuestSpec& guest) {
    const Family primary = cluster_families(guest.single_stack).front();
    // See dropins/dns-relay.
    const std::string resolver = guest.single_stack ? node_address(1, primary) : "/etc/resolv.conf";
    return render_template(
        "manifests/dns.yaml",
        {{"dnsAddress", dns_address(primary)},
         {"registryAddress", registry_address(primary)},
         {"apiAddress", guest.api_address()},
         {"otherNames", guest.machine.offline ? "template ANY ANY {\n rcode NXDOMAIN\n}" : "forward . " + resolver}});
}

template <Named Enum>
std::string listed(const std::vector<Enum>& values) {
    Strings names;
    for (const Enum value : values) names.push_back(name_of(value));
    return join(names, ",");
}

void tell_driver(Json& daemon_set, const GuestSpec& guest) {
    const Offering& offering = guest.offering;
    Json& pod = daemon_set["spec"]["template"]["spec"];
    Json& command = pod["containers"][0]["command"];
    if (offering.kinds != Offering().kinds) command.push_back("--kinds=" + join(offering.kinds, ","));
    if (!offering.features.empty())
        pod["containers"][0]["env"].push_back({{"name", "DRA_FEATURES"}, {"value", listed(offering.features)}});
    if (!offering.lanes.empty()) command.push_back("--lanes=" + listed(offering.lanes));
    if (!offering.has(DeviceLane::sriov)) return;
    const std::string& folder = side_channel::multus_device_folder;
    pod["containers"][0]["volumeMounts"].push_back({{"name", "device-info"}, {"mountPath", folder}});
    pod["volumes"].push_back(
        {{"name", "device-info"}, {"hostPath", {{"path", folder}, {"type", "DirectoryOrCreate"}}}});
}

void add_classes(Json& manifests, const GuestSpec& guest) {
    const Offering& offering = guest.offering;
    const auto add_class = [&](const std::string& name, const std::string& selector) -> Json& {
        const Json variables{
            {"draApiVersion", name_of(guest.provider.dra_api)}, {"name", name}, {"selector", selector}};
        return manifests.emplace_back(render_template("driver/class.yaml", variables).front());
    };
    for (const auto& kind : offering.kinds) {
        const std::string driver = offering.driver_of(kind);
        std::string selector = fmt::format(R"(device.driver == "{}")", driver);
        if (driver != driver_name) add_class(driver, selector);
        if (offering.kinds.size() > 1)
            selector += fmt::format(R"( && device.attributes["{}"].kind == "{}")", driver, kind);
        Json& added = add_class(class_of(kind), selector);
        if (offering.has(DraFeature::extended_resources))
            added["spec"]["extendedResourceName"] = offering.resource_of(kind);
    }
}

/// The user may have turned the gates or the API off again.
bool can_mend_health(const GuestSpec& guest) {
    const auto is_on = [&](const std::string& gate) {
        const auto& all = guest.control_plane.gates;
        return all.contains("kube-apiserver") && all.at("kube-apiserver").contains(gate) &&
               all.at("kube-apiserver").at(gate);
    };
    return kubelet_repeats_health(guest.provider) && is_on("ResourceHealthStatus") &&
           is_on("MutatingAdmissionPolicy") &&
           contains(guest.cluster_configuration.dump(), "admissionregistration.k8s.io/v1beta1=true");
}

}  // namespace

Json cluster_manifests(const GuestSpec& guest, bool kubevirt_legacy) {
    Json manifests = dns_manifests(guest);
    if (guest.control_planes > 1) spread_dns(manifests);
    if (guest.builtin_driver) {
        const Json variables{{"draApiVersion", name_of(guest.provider.dra_api)},
                             {"apiHost", guest.api_host()},
                             {"deviceMode", name_of(guest.device_api)},
                             {"drivers", guest.offering.drivers()},
                             {"kubevirtLegacy", kubevirt_legacy}};
        const bool oldest = guest.device_api == DeviceApi::dra && guest.provider.dra_api == DraVersion::v1alpha2;
        add(manifests, render_template("driver/common.yaml", variables));
        tell_driver(manifests.back(), guest);
        add(manifests,
            render_template(fmt::format("driver/{}.yaml", oldest ? "dra-v1alpha2" : name_of(guest.device_api)),
                            variables));
        if (guest.device_api == DeviceApi::dra && !oldest) add_classes(manifests, guest);
    }
    add(manifests, render_template("manifests/storage.yaml"));
    add(manifests, render_template("for-charts.yaml"));
    add(manifests, render_template("network-policy.yaml"));
    if (can_mend_health(guest)) add(manifests, render_template("driver/health-policy.yaml"));
    return manifests;
}

Json local_volumes(int node) {
    constexpr int volumes_per_node = 10;
    Json volumes = Json::array();
    for (int disk = 1; disk <= volumes_per_node; ++disk) {
        Json volume = render_template("manifests/volume.yaml", {{"node", node_name(node)}, {"disk", disk}}).front();
        volumes.push_back(volume);
        // No size is enforced, so its twin may as well fit any claim of a chart.
        const std::string folder = fmt::format("standard{}", disk);
        volume["metadata"]["name"] = fmt::format("local-{}-{}", node_name(node), folder);
        volume["spec"]["local"]["path"] = fs::path(text_at(volume, "/spec/local/path")).replace_filename(folder);
        volume["spec"].update({{"storageClassName", "standard"}, {"capacity", {{"storage", "1Ti"}}}});
        volumes.push_back(volume);
    }
    return volumes;
}

}  // namespace kci
