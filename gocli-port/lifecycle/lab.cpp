#include "lifecycle/lab.hpp"

#include "base/shell.hpp"
#include "cluster/offer.hpp"
#include "cluster/plugging.hpp"
#include "contract/side_channel.hpp"
#include "inspect/device_sources.hpp"
#include "lifecycle/reconciler.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

/// The device with this name, or with a part of this name.
Device& device_called(const Cluster& cluster, int node, const std::string& name) {
    Devices& devices = cluster.record.node(node).devices;
    const Devices candidates = hot_plugged(devices);
    Strings names;
    for (const auto& device : candidates) {
        if (device.name() == name || includes(parts_of(device, cluster.spec.offering), name) ||
            (name.empty() && candidates.size() == 1))
            return *std::find(devices.begin(), devices.end(), device);
        names.push_back(device.name());
    }
    if (names.empty()) {
        refuse("{0} has no {1} device. `kci device add {0}` gives it one.", node_name(node),
               kind_called(default_kind).hot_plug()->title());
    }
    refuse("{} has no device \"{}\". Name one of {}.", node_name(node), printable(name), join(names, ", "));
}

/// Another driver, or none, may have handed a device out under a name that we cannot match.
void require_unopened(const Cluster& cluster, int node, const std::string& action) {
    for (const auto& device : leaving_devices(cluster, node)) {
        const std::string user = user_of(cluster.guest(node), device, cluster.record.node(node).pci);
        if (!user.empty())
            fail<DeviceHeld>("cannot {}: {} on {} is held by {}. End that first.", action, device.name(),
                             node_name(node), user);
    }
}

void require_takes(const Cluster& cluster, const DeviceWish& wish) {
    const std::string& kind = wish.device.kind;
    if (!cluster.spec.has_topology() && (kind != default_kind || wish.place != Port{})) {
        refuse(
            "this cluster has ports only for NVMe devices, and chooses their places itself. Make it with "
            "KUBEVIRTCI_TOPOLOGY.");
    }
    if (!includes(cluster.spec.offering.kinds, kind)) {
        refuse(
            "the nodes are not equipped for the kind {0}. Make the cluster with {{kind: {0}, count: 0}} among the "
            "devices of its topology.",
            kind);
    }
    const Machine& machine = cluster.spec.machine;
    if ((wish.device.model && !machine.identity_module) || (wish.device.has_own_types() && !machine.vgpu_models)) {
        refuse(
            "the nodes are not equipped for this model. Make the cluster with {{kind: {}, model: {}, count: 0}} among "
            "the devices of its topology.",
            kind, wish.device.model.value().name);
    }
}

/// On a switch, the switch decides the NUMA node.
int free_port(const Cluster& cluster, int node, const Port& wanted) {
    const std::vector<Port> ports = cluster.spec.machine_of(node).ports;
    const Devices& devices = cluster.record.node(node).devices;
    const auto option = [](const Port& port) {
        return port.switch_name.empty() ? fmt::format("--numa {}", port.numa)
                                        : "--switch " + printable(port.switch_name);
    };
    Strings others;
    for (int port = 0; port < std::ssize(ports); ++port) {
        if (std::any_of(devices.begin(), devices.end(), [&](const Device& device) { return device.port == port; }))
            continue;
        if (option(ports[port]) == option(wanted)) return port;
        if (!includes(others, option(ports[port]))) others.push_back(option(ports[port]));
    }
    refuse("{} has no free port for {}. {}", node_name(node), option(wanted),
           others.empty() ? "Remove a device first." : "Remove a device there, or give " + join(others, " or ") + ".");
}

}  // namespace

std::string add_device(const Cluster& cluster, int node, const std::string& name, const DeviceWish& wish) {
    require_takes(cluster, wish);
    Devices& devices = cluster.record.node(node).devices;
    Device device = wish.device;
    const bool topology = cluster.spec.has_topology();
    if (topology) device.port = free_port(cluster, node, wish.place);
    const auto limit = topology ? std::ssize(cluster.spec.machine_of(node).ports) : max_disks;
    Strings free;
    for (device.index = 0; device.index < limit; ++device.index) {
        const auto same = [&](const Device& present) { return present.name() == device.name(); };
        if (std::any_of(devices.begin(), devices.end(), same)) continue;
        free.push_back(device.name());
        if (!name.empty() && name != device.name()) continue;
        delete_disk(cluster.paths.root, node, device);
        devices.push_back(device);
        carry_out(cluster, {Operation::Kind::add_device, node, device}, [&] { attach_devices(cluster); });
        return device.name();
    }
    if (free.empty())
        fail("{} has {} {}, which is the limit. Remove one first.", node_name(node), limit, title_of({device}));
    refuse("{} cannot take a device \"{}\". The free serials are {}.", node_name(node), printable(name),
           join(free, ", "));
}

void remove_device(const Cluster& cluster, int node, const std::string& name) {
    const Device device = device_called(cluster, node, name);
    if (!name.empty() && name != device.name())
        refuse("{0} is a part of {1}, and goes only with it. Name {1} to remove all of its parts.", name,
               device.name());
    const Operation removal{Operation::Kind::remove_device, node, device};
    require_unclaimed(cluster, removal, "remove it");
    carry_out(cluster, removal, [&] {
        take_devices_out(cluster, "remove it");
        std::erase(cluster.record.node(node).devices, device);
        save_record(cluster);
        delete_disk(cluster.paths.root, node, device);
        publish_devices(cluster);
    });
}

void set_device_failed(const Cluster& cluster, int node, const std::string& name, bool failed) {
    Device& device = device_called(cluster, node, name);
    if (name.empty() || name == device.name()) {
        device.failed = failed;
        device.failed_parts.clear();
    } else if (device.failed && !failed) {
        refuse("{0} is a part of {1}, which has failed as a whole. Heal {1}.", name, device.name());
    } else {
        std::erase(device.failed_parts, name);
        if (failed) device.failed_parts.push_back(name);
    }
    carry_out(cluster, {Operation::Kind::change_device, node}, [&] { attach_devices(cluster); });
}

void require_unclaimed(const Cluster& cluster, const Operation& operation, const std::string& action) {
    const auto rows = device_rows(read_device_sources(cluster));
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : devices_taken_by(operation, node)) {
            for (const auto& row : rows) {
                if (row.device.node != node_name(node.number) || whole_of(row.serial) != device.name() || !row.held())
                    continue;
                fail<DeviceHeld>("cannot {}: {} on {} is held by {}. Delete it, or wait for it to end.", action,
                                 row.serial, row.device.node, row.holder());
            }
        }
    }
}

void take_devices_out(const Cluster& cluster, const std::string& action) {
    Operation::Removal& removal = cluster.record.pending->removal;
    removal = Operation::Removal::withdrawn;
    save_record(cluster);
    if (cluster.spec.builtin_driver) publish_devices(cluster);  // another driver would not hear of it
    // The driver now prepares none of them, so whoever has one at this point is the last.
    require_unclaimed(cluster, *cluster.record.pending, action);
    cluster.on_each_node([&](const Cluster& job, int node) { require_unopened(job, node, action); });
    removal = Operation::Removal::unplugging;
    save_record(cluster);
    cluster.on_each_node([](const Cluster& job, int node) {
        const Devices leaving = leaving_devices(job, node);
        // A removal is a test of the real thing, and so presses the slot's button.
        if (!job.record.is_pending(Operation::Kind::remove_device))
            power_slots_off(job.guest(node), leaving, job.record.node(node).pci);
        unplug_devices(job.guest(node), leaving);
    });
    removal = Operation::Removal::none;
}

void set_driver_fault(const Guest& guest, const std::string& call, const std::optional<side_channel::Fault>& fault) {
    const std::string& folder = side_channel::faults_folder;
    const std::string file = shell_quote(folder + "/" + call);
    if (fault) {
        guest.run(fmt::format("cat >{0}.new && mv {0}.new {1}", folder, file), to_text(*fault));
    } else {
        guest.run("rm -f " + file);
    }
}

}  // namespace kci
