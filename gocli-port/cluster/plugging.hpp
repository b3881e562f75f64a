#pragma once

#include "devices/kinds.hpp"
#include "guest/guest.hpp"

/// A node's devices as QEMU has them. Each call may be repeated after it was cut short.
namespace kci {

/// Creates the files that are missing. `root` is the cluster's folder.
void create_disks(const fs::path& root, int node, const Devices& devices);
void delete_disk(const fs::path& root, int node, const Device& device);
bool is_plugged(Monitor& monitor, const Device& device);
/// Plugs in those of a hot-plugged kind that are not, and makes each fail or work as it says.
void plug_devices(const Guest& guest, Monitor& monitor, const Devices& devices);
/// Returns once the guest has let go of each. Their files stay.
void unplug_devices(const Guest& guest, const Devices& devices);

/// Tells the node which of its hot-plugged `devices` is in which slot.
void write_slots(const Guest& guest, const Devices& devices, const PciLayout& layout);
/// QEMU then drops the devices at once. Asked through the slot's button, a guest first waits for five seconds.
void power_slots_off(const Guest& guest, const Devices& devices, const PciLayout& layout);
/// The pod, mount or process in the node that uses a hot-plugged device. Empty if none does.
std::string user_of(const Guest& guest, const Device& device, const PciLayout& layout);

}  // namespace kci
