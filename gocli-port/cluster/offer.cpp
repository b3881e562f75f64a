#include "cluster/offer.hpp"

#include "cluster/disguise.hpp"
#include "cluster/plugging.hpp"
#include "cluster/readiness.hpp"
#include "kube/slices.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

/// The parts of a node's hot-plugged devices, by what the driver is to do with them. Each list is sorted.
struct Parts {
    Parts(const ClusterView& cluster, int node) {
        const Devices leaving = leaving_devices(cluster, node);
        for (const auto& device : hot_plugged(cluster.record.node(node).devices)) {
            for (const auto& part : parts_of(device, cluster.spec.offering)) {
                (device.has_failed(part) || includes(leaving, device) ? withheld : offered).push_back(part);
                if (device.has_failed(part)) broken.push_back(part);
            }
        }
        for (Strings* names : {&offered, &withheld, &broken}) std::sort(names->begin(), names->end());
    }

    Strings offered, withheld;
    Strings broken;  // those of the withheld that have failed
};

std::string plugin_gap(const ClusterView& cluster, int node) {
    const Json object = cluster.api().get("/api/v1/nodes/" + node_name(node));
    const Parts parts(cluster, node);
    for (const auto& kind : cluster.spec.offering.kinds) {
        const std::string resource = cluster.spec.offering.resource_of(kind);
        const auto count = [&](const std::string& field) {
            const Json& amounts = dig(object, "/status/" + field);
            return amounts.contains(resource) ? amounts[resource].get<std::string>() : "0";
        };
        const auto among = [&](const Strings& names) {
            return std::count_if(names.begin(), names.end(), [&](const auto& name) { return kind_of(name) == kind; });
        };
        if (count("capacity") != std::to_string(among(parts.offered) + among(parts.withheld)) ||
            count("allocatable") != std::to_string(among(parts.offered))) {
            return fmt::format("{} has {} of {} and offers {}", node_name(node), count("capacity"), resource,
                               count("allocatable"));
        }
    }
    return {};
}

std::string slice_gap(const std::vector<OfferedDevice>& devices, const ClusterView& cluster, int node) {
    const Strings wanted = Parts(cluster, node).offered, drivers = cluster.spec.offering.drivers();
    Strings offered;
    for (const auto& device : devices) {
        if (includes(drivers, device.id.driver) && device.node == node_name(node) && !device.tainted)
            offered.push_back(device.id.name);
    }
    std::sort(offered.begin(), offered.end());
    if (offered == wanted) return {};
    return fmt::format("the slice of {} lists [{}] and should list [{}]", node_name(node), join(offered, " "),
                       join(wanted, " "));
}

Json all_slices(const ClusterView& cluster) {
    return cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices"));
}

/// The driver cannot find out by itself, since it cannot open a device that a pod holds.
void report_unavailable(const Cluster& cluster, int node) {
    const Parts parts(cluster, node);
    Strings names = parts.withheld;
    for (const auto& name : parts.broken) names.push_back(name + side_channel::broken_suffix);
    std::string keep;
    for (const auto& name : names) keep += " ! -name " + name;
    cluster.guest(node).run(fmt::format("mkdir -p {0} && cd {0} && find . -type f{1} -delete && touch -a . {2}",
                                        side_channel::failed_folder, keep, join(names, " ")));
}

void await_binding(const Cluster& cluster, int node) {
    for (const DeviceKind* kind : device_kinds()) {
        const Devices devices = hot_plugged(of_kind(cluster.record.node(node).devices, kind->name));
        // Our driver's offer says as much of its disks, and a command in a node costs more.
        if (devices.empty() || (cluster.spec.builtin_driver && kind->name == default_kind)) continue;
        const NodeAccess access{node_name(node),
                                [&](const std::string& command) { return cluster.guest(node).run(command); }};
        await_no_gap(cluster, "the " + title_of(devices),
                     [&] { return kind->hot_plug()->binding_gap(access, devices, cluster.spec); });
    }
}

}  // namespace

Devices devices_taken_by(const Operation& operation, const NodeRecord& node) {
    if (!operation.device) return hot_plugged(node.devices);
    return operation.node == node.number ? Devices{*operation.device} : Devices();
}

Devices leaving_devices(const ClusterView& cluster, int node) {
    const auto& pending = cluster.record.pending;
    if (!pending || pending->removal == Operation::Removal::none) return {};
    return devices_taken_by(*pending, cluster.record.node(node));
}

void describe_devices(const Cluster& cluster) {
    if (cluster.spec.has_topology()) {
        cluster.on_each_node([](const Cluster& job, int node) {
            write_slots(job.guest(node), hot_plugged(job.record.node(node).devices), job.record.node(node).pci);
        });
    }
    if (cluster.spec.device_api != DeviceApi::none) cluster.on_each_node(report_unavailable);
}

void publish_devices(const Cluster& cluster) {
    describe_devices(cluster);
    await_devices(cluster);
}

void plug_recorded_devices(const Cluster& cluster) {
    for (const auto& node : cluster.record.nodes) {
        disguise_devices(cluster, node.number);
        const Guest guest = cluster.guest(node.number);
        plug_devices(guest, *guest.vm.monitor(guest.deadline), node.devices);
    }
}

void attach_devices(const Cluster& cluster) {
    plug_recorded_devices(cluster);
    publish_devices(cluster);
}

void await_devices(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) await_binding(cluster, node);
    if (!cluster.spec.builtin_driver) return;
    await_no_gap(cluster, "the driver to offer the " + title_of(cluster.spec.devices),
                 [&] { return offer_gap(cluster); });
}

std::string offer_gap(const ClusterView& cluster) {
    if (!cluster.spec.builtin_driver) return {};
    const bool dra = cluster.spec.device_api == DeviceApi::dra;
    const auto devices = offered_devices(dra ? all_slices(cluster) : Json());
    for (const int node : cluster.record.nodes_without_faults()) {
        std::string gap = dra ? slice_gap(devices, cluster, node) : plugin_gap(cluster, node);
        if (!gap.empty()) return gap;
    }
    return {};
}

side_channel::DevicesReport driver_report(const Guest& guest) {
    // A power cut can leave the last boot's report empty.
    const Json stored = Json::parse(guest.try_run("cat " + side_channel::devices_report).out, nullptr, false);
    if (stored.is_discarded()) return {};
    return side_channel::decode_devices(stored, "the driver's report on " + guest.vm.name());
}

void await_driver(const Cluster& cluster) {
    if (!cluster.spec.builtin_driver) return;
    // The API is asked first, because a command in a node costs it far more.
    if (cluster.spec.device_api == DeviceApi::dra) {
        await_no_gap(cluster, "the driver's slices", [&] {
            return all_slices(cluster).size() >= cluster.record.nodes.size() ? "" : "a node has no slice";
        });
    }
    for (const int node : cluster.record.node_numbers()) {
        const Guest guest = cluster.guest(node);
        const std::string this_boot = guest.boot_id();
        await_no_gap(cluster, "the driver on " + node_name(node),
                     [&] { return driver_report(guest).boot_id == this_boot ? "" : "the driver has not started"; });
    }
}

void require_safe_to_borrow(const Cluster& cluster) {
    if (!cluster.spec.builtin_driver || cluster.spec.device_api != DeviceApi::dra) return;
    for (const auto& claim : cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceclaims"))) {
        if (!dig(claim, "/status/allocation").is_null() || only_borrows(text_at(claim, "/metadata/namespace")))
            continue;
        for (const int node : cluster.record.node_numbers()) {
            if (driver_report(cluster.guest(node)).lends) continue;
            fail(
                "the driver on {} is that of an earlier kci, and would wipe what the claim {} has left on its device. "
                "Run `kci driver reload` first.",
                node_name(node), qualified_name(claim));
        }
        return;
    }
}

}  // namespace kci
