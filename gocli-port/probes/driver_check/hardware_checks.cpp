#include "devices/kinds.hpp"
#include "lifecycle/lab.hpp"
#include "probes/driver_check/checks.hpp"
#include "probes/driver_check/plugin_control.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// A vendor's driver has names of its own, so only the address tells which of our devices it means.
std::optional<Device> modelled_device(const Trial& trial, const OfferedDevice& offered) {
    const Cluster cluster = trial.cluster();
    const NodeRecord& node = cluster.record.node(trial.subject.node);
    const std::string address = lower(offered.attribute({"pciBusID", "pciAddress"}));
    for (const auto& device : hot_plugged(node.devices)) {
        if (!device.model) continue;
        const int slot = node.pci.at(device.port_name()).number;
        if (trim(trial.guest().run(fmt::format("cat /sys/bus/pci/slots/{}/address", slot))) + ".0" == address)
            return device;
    }
    return std::nullopt;
}

/// The name under which kci knows an offered device. Empty if the slice does not give it away.
std::string our_name_for(const Trial& trial, const OfferedDevice& offered) {
    const Cluster cluster = trial.cluster();
    for (const auto& device : hot_plugged(cluster.record.node(trial.subject.node).devices)) {
        for (const auto& part : parts_of(device, cluster.spec.offering)) {
            const bool on_pci = !offered.attribute({"pciBusID", "pciAddress"}).empty();
            if (offered.attribute({"serial"}) == part || (offered.id.name == part && on_pci && !device.model))
                return part;
        }
    }
    const auto device = modelled_device(trial, offered);
    return device ? device->name() : "";
}

/// The kind of our devices that the driver offers.
std::string require_our_hardware(const Trial& trial) {
    const OfferedDevice& offered = trial.subject.devices.front();
    if (const std::string name = our_name_for(trial, offered); !name.empty()) return kind_of(name);
    const std::string address = offered.attribute({"pciBusID", "pciAddress"});
    if (!address.empty() && contains(trial.guest().run("lspci -Dn -d 1b36:0010"), address)) return default_kind;
    fail<Inapplicable>("no serial or PCI address shows that its devices are kci's emulated ones");
}

void notices_failure(Trial& trial) {
    const std::string kind = require_our_hardware(trial);
    const Holder& holder = trial.holder();
    const int node = trial.subject.node;
    std::string name;
    for (const auto& device : trial.subject.devices) {
        if (device.id == holder.devices().at(0).id) name = our_name_for(trial, device);
    }
    if (name.empty() && trial.subject.free < trial.subject.devices.size())
        fail<Inapplicable>("the device to fail might be one that your pods hold");
    if (name.empty()) name = of_kind(trial.cluster().record.node(node).devices, kind).at(0).name();
    const Strings before = usable_devices(trial);
    const std::string watcher = trial.share(holder.name, PodForm::showing_health);
    trial.await_running(watcher);
    {
        const std::shared_ptr<void> heal(nullptr, [&](void*) {
            const Uninterruptible finish_first("healing the device");
            if (const auto problem =
                    failure_of([&] { set_device_failed(trial.cluster().timed_for(Work::repair), node, name, false); }))
                warn(*problem);
        });
        set_device_failed(trial.cluster(), node, name, true);
        trial.expect([&] {
            const bool noticed =
                usable_devices(trial).size() < before.size() || includes(health_of(trial.pod(watcher)), "Unhealthy");
            return noticed ? ""
                           : name + " has failed, but is still offered without a taint, and is not shown as Unhealthy";
        });
    }
    trial.dismiss(watcher);
    expect_offer(trial, before, 0);
    std::ignore = trial.look(holder.name);
}

void follows_plugging(Trial& trial) {
    DeviceWish wish{{require_our_hardware(trial)}};
    if (const auto like = modelled_device(trial, trial.subject.devices.front())) wish.device.model = like->model;
    const std::string own = kind_called(wish.device.kind).hot_plug()->own_key();
    if (own == "size") wish.device.bytes = usual_disk_bytes;
    if (own == "vfs") wish.device.functions = usual_functions;
    const int node = trial.subject.node;
    const Strings before = usable_devices(trial);
    const Devices present = trial.cluster().record.node(node).devices;
    {
        // A device that the driver does not offer has been plugged in all the same.
        const std::shared_ptr<void> unplug(nullptr, [&](void*) {
            const Uninterruptible finish_first("unplugging the device");
            for (const auto& device : Devices(trial.cluster().record.node(node).devices)) {
                if (includes(present, device)) continue;
                if (const auto problem = failure_of(
                        [&] { remove_device(trial.cluster().timed_for(Work::repair), node, device.name()); }))
                    warn(*problem);
            }
        });
        try {
            add_device(trial.cluster(), node, "", wish);
        } catch (const UsageError& refusal) {
            throw Inapplicable(refusal.what());
        }
        trial.expect([&] {
            return usable_devices(trial).size() > before.size() ? "" : "a device that was plugged in is in no slice";
        });
    }
    expect_offer(trial, before, 0);
}

}  // namespace

DriverChecks hardware_checks() {
    return {{"device-failure",
             "A device that fails is withdrawn, tainted or shown as Unhealthy, and returns when it is healed.",
             notices_failure},
            {"hot-plug", "A device that is plugged in is offered, and one that is unplugged is withdrawn.",
             follows_plugging}};
}

}  // namespace kci
