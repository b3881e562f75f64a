#pragma once

#include "devices/kind.hpp"

/// All kinds, and what follows from a mix of their devices.
namespace kci {

/// What `device add` plugs in, and what `plan` and `status` count.
inline const std::string default_kind = "nvme";
/// The disks of that kind that a driver gets if the user names none.
inline const std::vector<std::uint64_t> default_disk_sizes{GiB, 500 * MiB};

const std::vector<const DeviceKind*>& device_kinds();
const DeviceKind& kind_called(const std::string& name);

/// Those of a plan's devices that one node gets.
Devices devices_of_node(const GuestSpec& guest, int node);
Devices hot_plugged(Devices devices);
Devices cold_plugged(Devices devices);
/// The names under which our driver offers a hot-plugged device.
Strings parts_of(const Device& device, const Offering& offering);
/// Such as "NVMe devices", for some that are hot-plugged.
std::string title_of(const Devices& devices);
/// The first device with which memory cannot be saved.
std::optional<Device> unsavable(const Devices& devices);
/// kci cannot tell what a user's own QEMU arguments make a VM depend on.
bool can_be_saved(const GuestSpec& guest);

/// Takes each PCI place from `layout`, and enters those that it lacks.
Strings node_arguments(const Machine& machine, const Devices& devices, PciLayout& layout, const NodeLaunch& launch);
/// For a node that does not exist yet.
Strings planned_arguments(const GuestSpec& guest, const NodeLaunch& launch);
/// The QEMU devices that a plan uses.
Strings required_devices(GuestSpec guest);

}  // namespace kci
