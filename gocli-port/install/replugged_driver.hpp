#pragma once

#include "cluster/cluster.hpp"
#include "store/saved_driver.hpp"

/// QEMU saves no VM with its devices in, so they are unplugged under the user's running driver, which need not cope.
namespace kci {

/// The cluster as it is just before the driver is installed.
class BeforeDriver {
  public:
    explicit BeforeDriver(const Cluster& cluster);

    /// Once the driver serves: why new pods might not mend what unplugging does to it. Empty if they would.
    [[nodiscard]] std::string obstacle_to_unplugging(const Cluster& cluster) const;

  private:
    std::string set_up_;  // a digest of what has been done to the devices
    Strings plugins_;
};

/// While the devices are still in.
DriverState state_of_driver(const Cluster& cluster);
/// While they are out. It gives the driver a few seconds to notice.
bool withdraws_devices(const Cluster& cluster, const DriverState& before);
/// Once they are back. Unless the driver is then as it was, its pods are replaced, and this is false.
bool settle_replugged_driver(const Cluster& cluster, const DriverState& before);

}  // namespace kci
