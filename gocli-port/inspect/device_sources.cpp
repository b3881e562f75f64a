#include "inspect/device_sources.hpp"

#include "cluster/offer.hpp"
#include "devices/kinds.hpp"
#include "model/addressing.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::vector<Guest> guests_with_our_driver(const ClusterView& cluster) {
    std::vector<Guest> guests;
    for (const int node : cluster.record.node_numbers()) {
        if (cluster.spec.builtin_driver && !cluster.vm(node).trouble()) guests.push_back(cluster.guest(node));
    }
    return guests;
}

}  // namespace

DeviceSources read_device_sources(const ClusterView& cluster) {
    const DraVersion version = cluster.spec.provider.dra_api;
    DeviceSources sources{cluster.api().list(dra_path(version, "resourceslices")),
                          cluster.api().list(dra_path(version, "resourceclaims"))};
    sources.offering = cluster.spec.offering;
    for (const auto& guest : guests_with_our_driver(cluster))
        sources.reports[guest.vm.name()] = driver_report(guest).devices;
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : hot_plugged(node.devices)) {
            for (const auto& part : parts_of(device, sources.offering)) {
                if (device.has_failed(part)) sources.failed[node_name(node.number)].push_back(part);
            }
        }
    }
    const auto rows = device_rows(sources);
    if (std::all_of(rows.begin(), rows.end(), [](const DeviceRow& row) { return row.pods.empty(); })) return sources;
    for (const auto& pod : cluster.api().list("/api/v1/pods")) {
        if (includes(Strings{"Succeeded", "Failed"}, text_at(pod, "/status/phase")))
            sources.ended_pods.push_back(qualified_name(pod));
        for (const auto& owner : dig(pod, "/metadata/ownerReferences")) {
            if (text_at(owner, "/kind") == "VirtualMachineInstance")
                sources.vms[qualified_name(pod)] = text_at(pod, "/metadata/namespace") + "/" + text_at(owner, "/name");
        }
    }
    return sources;
}

Json read_device_history(const ClusterView& cluster) {
    Json entries = Json::array();
    for (const auto& guest : guests_with_our_driver(cluster)) {
        const Outcome stored = guest.try_run("cat " + side_channel::history_report);
        if (stored.status != 0) continue;
        const std::string origin = "the driver's history on " + guest.vm.name();
        const auto damage = breakage_of([&] {
            for (const auto& entry : side_channel::decode_history(parse_json(stored.out, origin), origin))
                entries.emplace_back(encode(entry))["node"] = guest.vm.name();
        });
        if (damage) warn(*damage);
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const Json& a, const Json& b) { return a.at("preparedAt") < b.at("preparedAt"); });
    return entries;
}

}  // namespace kci
