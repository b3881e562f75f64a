#include "devices/kinds.hpp"

// One line for each kind, whose folder defines NAME_kind(). QEMU gets their devices in this order.
#define KCI_DEVICE_KINDS(KIND) \
    KIND(nvme)                 \
    KIND(gpu)                  \
    KIND(nic)                  \
    KIND(vgpu)                 \
    KIND(scsi)                 \
    KIND(usb)                  \
    KIND(shared)               \
    KIND(host)                 \
    KIND(addon)

namespace kci {

#define KCI_DECLARE_KIND(name) const DeviceKind* name##_kind();
KCI_DEVICE_KINDS(KCI_DECLARE_KIND)

const std::vector<const DeviceKind*>& device_kinds() {
#define KCI_LIST_KIND(name) name##_kind(),
    static const std::vector<const DeviceKind*> kinds{KCI_DEVICE_KINDS(KCI_LIST_KIND)};
    return kinds;
}

const DeviceKind& kind_called(const std::string& name) {
    for (const DeviceKind* kind : device_kinds()) {
        if (kind->name == name) return *kind;
    }
    fail("this kci knows no device of the kind \"{}\". Use the kci that made the cluster.", printable(name));
}

Devices devices_of_node(const GuestSpec& guest, int node) {
    Devices devices = guest.devices;
    std::erase_if(devices, [&](const Device& device) {
        return device.only_node != 0 && device.only_node != (device.port < 0 ? node : guest.model_of(node));
    });
    return devices;
}

Devices hot_plugged(Devices devices) {
    std::erase_if(devices, [](const Device& device) { return kind_called(device.kind).hot_plug() == nullptr; });
    return devices;
}

Devices cold_plugged(Devices devices) {
    std::erase_if(devices, [](const Device& device) { return kind_called(device.kind).hot_plug() != nullptr; });
    return devices;
}

Strings parts_of(const Device& device, const Offering& offering) {
    return kind_called(device.kind).hot_plug()->parts(device, offering);
}

std::string title_of(const Devices& devices) {
    Strings titles;
    for (const auto& device : hot_plugged(devices)) {
        const std::string title = kind_called(device.kind).hot_plug()->title();
        if (!includes(titles, title)) titles.push_back(title);
    }
    return trim(join(titles, " and ") + " devices");
}

std::optional<Device> unsavable(const Devices& devices) {
    for (const auto& device : devices) {
        if (!kind_called(device.kind).savable()) return device;
    }
    return std::nullopt;
}

bool can_be_saved(const GuestSpec& guest) { return !unsavable(guest.devices) && guest.machine.qemu_arguments.empty(); }

Strings node_arguments(const Machine& machine, const Devices& devices, PciLayout& layout, const NodeLaunch& launch) {
    QemuCommand command(machine, layout, launch);
    return command.build([&] {
        for (const DeviceKind* kind : device_kinds()) kind->add_to(command, of_kind(devices, kind->name));
    });
}

Strings planned_arguments(const GuestSpec& guest, const NodeLaunch& launch) {
    PciLayout layout;
    return node_arguments(guest.machine_of(launch.node), devices_of_node(guest, launch.node), layout, launch);
}

Strings required_devices(GuestSpec guest) {
    guest.machine.qemu_arguments.clear();
    Strings names;
    const auto add = [&](const std::string& name) {
        if (!includes(names, name)) names.push_back(name);
    };
    for (const auto& kind : guest.offering.kinds) {
        const HotPlug& hot_plug = *kind_called(kind).hot_plug();
        // A kind that needs equipment is there because the user has named it.
        const bool named = kind != default_kind && !hot_plug.fits_any_node();
        if (named || !of_kind(guest.devices, kind).empty()) add(hot_plug.qemu_device({kind}, 1).at("driver"));
    }
    for (int node = 1; node <= guest.nodes; ++node) {
        const Strings words = planned_arguments(guest, {.node = node});
        for (std::size_t i = 0; i + 1 < words.size(); ++i) {
            if (words[i] == "-device") add(split(words[i + 1], ',').front());
        }
    }
    return names;
}

}  // namespace kci
