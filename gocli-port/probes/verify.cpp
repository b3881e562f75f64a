#include "probes/verify.hpp"

#include "base/digest.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "inspect/device_sources.hpp"
#include "model/addressing.hpp"
#include "plan/examples.hpp"

namespace kci {
namespace {

/// A fixed namespace: deleting one takes the controller manager a sweep of every API.
const std::string probe_pods_path = "/api/v1/namespaces/" + verify_namespace + "/pods";

Json verify_objects(const GuestSpec& guest, const std::string& part) {
    return render_template("manifests/verify.yaml", {{"api", name_of(guest.provider.dra_api)}}).front().at(part);
}

/// The example's last pod, and what it needs, made to keep a disk's data. Without a disk, it asks DNS.
Json probe_objects(const GuestSpec& guest, bool with_disk) {
    Json examples = example_manifests(guest.provider, with_disk ? guest.device_api : DeviceApi::device_plugin);
    Json objects = Json::array(), pod = examples.back();
    Json& container = pod["spec"]["containers"][0];
    container["command"] = Strings{"nvme-probe", "--dma-mib", "64"};
    if (!with_disk) {
        container.erase("resources");
        container["command"] = Strings{"nslookup", "kubernetes.default.svc.cluster.local."};
    } else if (guest.device_api == DeviceApi::dra) {
        const bool oldest = guest.provider.dra_api == DraVersion::v1alpha2;
        if (oldest) objects.push_back(verify_objects(guest, "v1alpha2Parameters"));
        Json claim_template = examples.at(1);
        claim_template["metadata"]["namespace"] = verify_namespace;
        claim_template["spec"]["spec"].merge_patch(verify_objects(guest, oldest ? "v1alpha2KeepData" : "keepData"));
        objects.push_back(claim_template);
    }
    objects.push_back(pod);
    return objects;
}

/// For a node of a topology: a pod that drives one device of each of these kinds.
Json probe_objects(const GuestSpec& guest, const std::string& node, const Strings& kinds) {
    Json limits, devices = verify_objects(guest, "keepData").at("devices");
    devices["config"][0]["opaque"]["parameters"]["kind"] = "NvmeConfig";
    for (const auto& kind : kinds) {
        limits[guest.offering.resource_of(kind)] = 1;
        devices["requests"].push_back({{"name", kind}, {"exactly", {{"deviceClassName", class_of(kind)}}}});
    }
    // A template cannot be changed, so each mix has its own.
    Json objects = guest.device_api == DeviceApi::dra
                       ? claiming_pod(guest.provider, join(kinds, "-"), devices, Strings{"device-probe"})
                       : limited_pod(guest.provider, node, limits, Strings{"device-probe"});
    objects.front()["metadata"]["namespace"] = verify_namespace;
    return objects;
}

bool may_lack_room(const DeviceRow& free, const std::vector<DeviceRow>& rows) {
    return kind_called(kind_of(free.serial)).hot_plug()->parts_share_room() &&
           std::any_of(rows.begin(), rows.end(), [&](const DeviceRow& row) {
               return row.held() && row.device.node == free.device.node &&
                      whole_of(row.serial) == whole_of(free.serial);
           });
}

struct FreeDevices {
    FreeDevices(const GuestSpec& guest, const std::vector<DeviceRow>& rows, const std::string& node) {
        if (!guest.builtin_driver) return;
        Strings reasons{"no device is free"};
        for (const auto& row : rows) {
            if (row.device.node != node || !includes(guest.offering.drivers(), row.device.id.driver)) continue;
            if (row.held() || row.health != "Healthy") {
                reasons.push_back(row.serial + (row.held() ? " is held by " + row.holder() : " has failed"));
            } else if (!includes(kinds, kind_of(row.serial)) && !may_lack_room(row, rows)) {
                kinds.push_back(kind_of(row.serial));
            }
        }
        // A topology may leave a node without any.
        if (kinds.empty() && (reasons.size() > 1 || !guest.has_topology())) obstacle = join(reasons, "; ");
    }

    Strings kinds;
    std::string obstacle;
};

ProbeResult await_result(const Cluster& cluster, const std::string& node, const std::string& name) {
    std::string phase;
    await_no_gap(cluster, "the probe pod on " + node, [&]() -> std::string {
        const Json pod = cluster.api().get(probe_pods_path + "/" + name);
        phase = text_at(pod, "/status/phase");
        if (phase == "Succeeded" || phase == "Failed") return {};
        return fmt::format("the pod {}/{} is {}. {}", verify_namespace, name, phase,
                           text_at(pod, "/status/conditions/0/message"));
    });
    return {node, phase == "Succeeded",
            trim(cluster.api().get_text(probe_pods_path + "/" + name + "/log").value_or(""))};
}

void remove_pods(const Cluster& cluster) {
    cluster.api().remove(probe_pods_path);
    await_no_gap(cluster, "the probe pods to release their devices", [&]() -> std::string {
        const auto rows = device_rows(read_device_sources(cluster));
        const auto ours = [](const std::string& name) { return name.starts_with(verify_namespace + "/"); };
        for (const auto& row : rows) {
            if (ours(row.claim) || std::any_of(row.pods.begin(), row.pods.end(), ours))
                return row.serial + " is still held";
        }
        return {};
    });
}

}  // namespace

SliceSurvey survey_slices(const Cluster& cluster) {
    Strings nodes;
    for (const auto& node : cluster.api().list("/api/v1/nodes")) nodes.push_back(text_at(node, "/metadata/name"));
    const Json slices = cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices"));
    SliceSurvey survey{slices.size(), offered_devices(slices).size(), slice_faults(slices, nodes)};
    if (slices.empty() && cluster.record.own_driver.is_given())
        survey.faults.emplace_back("your driver has published none");
    return survey;
}

std::vector<ProbeResult> run_probe_pods(const Cluster& cluster) {
    require_safe_to_borrow(cluster);
    KubeApi api = cluster.api();
    api.apply(verify_objects(cluster.spec, "common"));
    remove_pods(cluster);  // those of a `verify` that was killed

    const auto rows = device_rows(read_device_sources(cluster));
    std::vector<ProbeResult> results;
    std::map<std::string, std::string> pods;
    for (const int number : cluster.record.node_numbers()) {
        const std::string node = node_name(number);
        const FreeDevices free(cluster.spec, rows, node);
        if (!free.obstacle.empty()) {
            results.push_back({node, false, free.obstacle});
            continue;
        }
        const bool only_disks = free.kinds.empty() || free.kinds == Strings{default_kind};
        Json objects = only_disks ? probe_objects(cluster.spec, !free.kinds.empty())
                                  : probe_objects(cluster.spec, node, free.kinds);
        Json pod = objects.back();
        objects.erase(objects.size() - 1);
        api.apply(objects);
        pod["metadata"]["name"] = pods[node] = fmt::format("probe-{}-{}", node, random_hex(5));
        pod["spec"].update({{"nodeSelector", {{"kubernetes.io/hostname", node}}}, {"serviceAccountName", "probe"}});
        api.create(probe_pods_path, pod);
    }
    for (const auto& [node, name] : pods) results.push_back(await_result(cluster, node, name));
    remove_pods(cluster);
    return results;
}

}  // namespace kci
