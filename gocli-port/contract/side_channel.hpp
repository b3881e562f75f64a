#pragma once

#include <string>

/// The files in a node through which kci and its driver talk. docs/driver.md describes their contents.
namespace kci::side_channel {

/// kci writes these. A file in `failed_folder` names a device that the driver must neither offer nor prepare.
inline const std::string failed_folder = "/var/lib/kci/lab/failed";
inline const std::string faults_folder = "/var/lib/kci/lab/faults";
/// Beside such a file, one with this suffix says that the device is broken, and not merely about to be unplugged.
inline const std::string broken_suffix = ".broken";
/// A file for each hot-plugged device of a topology. It holds the number of its slot, and that of its functions.
inline const std::string slots_folder = "/var/lib/kci/lab/slots.v1";
/// By device, the attributes and the capacity that its topology and its model give it.
inline const std::string traits_file = "/var/lib/kci/lab/traits.v1.json";
/// These two are for the node's kernel, and have a line for each slot.
inline const std::string identities_file = "/var/lib/kci/lab/identities.v1";
inline const std::string vgpu_types_file = "/var/lib/kci/lab/vgpu-types.v1";

/// The driver writes these.
inline const std::string devices_report = "/var/lib/kci/driver/devices.json";
inline const std::string history_report = "/var/lib/kci/driver/history.json";
inline constexpr int report_version = 1;
/// Here Multus looks for what a device plugin knows of each device.
inline const std::string multus_device_folder = "/var/run/k8s.cni.cncf.io/devinfo/dp";

}  // namespace kci::side_channel
