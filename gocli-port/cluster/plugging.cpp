#include "cluster/plugging.hpp"

#include "contract/side_channel.hpp"

namespace kci {

void create_disks(const fs::path& root, int node, const Devices& devices) {
    static std::mutex guard;  // nodes that boot at once may share a disk
    const std::scoped_lock lock(guard);
    for (const auto& device : devices) {
        const fs::path disk = kind_called(device.kind).disk(node, device);
        if (!disk.empty() && !fs::exists(root / disk)) create_sparse_file(root / disk, device.bytes);
    }
}

void delete_disk(const fs::path& root, int node, const Device& device) {
    if (const fs::path disk = kind_called(device.kind).disk(node, device); !disk.empty()) fs::remove(root / disk);
}

bool is_plugged(Monitor& monitor, const Device& device) {
    return includes(monitor.list("name", "qom-list", {{"path", "/machine/peripheral"}}), device.name());
}

void plug_devices(const Guest& guest, Monitor& monitor, const Devices& devices) {
    for (const auto& device : hot_plugged(devices)) {
        const DeviceKind& kind = kind_called(device.kind);
        create_disks(guest.vm.folder().parent_path(), guest.number, {device});
        kind.hot_plug()->set_backend(monitor, device, kind.disk(guest.number, device));
        Json arguments = kind.hot_plug()->qemu_device(device, guest.number);
        arguments.update({{"id", device.name()}, {"bus", device.port_name()}});
        if (!is_plugged(monitor, device)) monitor.execute("device_add", arguments);
        kind.hot_plug()->set_state(monitor, device);
    }
}

void unplug_devices(const Guest& guest, const Devices& devices) {
    const auto monitor = guest.vm.monitor(guest.deadline);
    Devices plugged = devices;
    std::erase_if(plugged, [&](const Device& device) { return !is_plugged(*monitor, device); });
    const Awaited release{fmt::format("{} to let go of its {}", guest.vm.name(), title_of(devices)),
                          [] { return "A process in the node has one open."; }, 0ms};
    guest.deadline.until(release, [&] {
        for (const auto& device : plugged) {
            try {
                monitor->execute("device_del", {{"id", device.name()}});
            } catch (const QmpRefusal&) {
                // QEMU refuses while the guest is still taking the device in, or is already letting it go.
            }
        }
        for (Json event; !plugged.empty() && !(event = monitor->next_event(500ms)).is_null();) {
            if (text_at(event, "/event") != "DEVICE_DELETED") continue;
            std::erase_if(plugged,
                          [&](const Device& device) { return device.name() == text_at(event, "/data/device"); });
        }
        return plugged.empty();
    });
    guest.deadline.until({"QEMU to close the " + title_of(devices)}, [&] {
        try {
            for (const auto& device : devices) kind_called(device.kind).hot_plug()->release_backend(*monitor, device);
        } catch (const QmpRefusal& refusal) {
            throw TransportError(refusal.what());  // a device leaves QEMU's list a moment before it lets go of its disk
        }
        return true;
    });
}

void write_slots(const Guest& guest, const Devices& devices, const PciLayout& layout) {
    std::string keep, writes;
    for (const auto& device : devices) {
        keep += " ! -name " + device.name();
        // Not truncated first, or the driver could read an empty file and withdraw a device that a pod holds.
        writes += fmt::format(" && echo {:4} {} 1<>{}", layout.at(device.port_name()).number, device.functions,
                              device.name());
    }
    guest.run(fmt::format("mkdir -p {0} && cd {0} && find . -type f{1} -delete{2}", side_channel::slots_folder, keep,
                          writes));
}

void power_slots_off(const Guest& guest, const Devices& devices, const PciLayout& layout) {
    std::string command;
    for (const auto& device : devices)
        command += fmt::format("echo 0 >/sys/bus/pci/slots/{}/power & ", layout.at(device.port_name()).number);
    guest.run(command + "wait");
}

std::string user_of(const Guest& guest, const Device& device, const PciLayout& layout) {
    const std::string slot = std::to_string(layout.at(device.port_name()).number);
    return trim(guest.run(script_command(embedded("gocli-port/devices/user.sh"), {slot})));
}

}  // namespace kci
