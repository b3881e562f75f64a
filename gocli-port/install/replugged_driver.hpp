#pragma once

#include "cluster/cluster.hpp"
#include "store/saved_driver.hpp"

/// QEMU saves no VM with its devices in, so they are unplugged under the user's running driver, which need not cope.
namespace kci {

/// A digest of what anybody has done to the devices, and a new plugging would undo.
std::string set_up_of_devices(const Cluster& cluster);
/// While the devices are still in.
DriverState state_of_driver(const Cluster& cluster);
/// While they are out. It gives the driver a few seconds to notice.
bool withdraws_devices(const Cluster& cluster, const DriverState& before);
/// Once they are back. Unless the driver is then as it was, its pods are replaced, and this is false.
bool settle_replugged_driver(const Cluster& cluster, const DriverState& before);

}  // namespace kci
