#pragma once

#include "install/user_driver.hpp"

namespace kci {

/// Swaps in the user's driver, or else our own as it is now built in `programs`. What `given` leaves empty is as last
/// time, unless it names another driver.
void reload_driver(const Cluster& cluster, const DriverSource& given, OnFailure on_failure, const Folders& folders,
                   const fs::path& programs);
/// Notes that the cluster has the record's driver, once `work` has seen to that.
void bring_recorded_driver(const Cluster& cluster, const std::string& title, const std::function<void()>& work);
/// Installs the record's driver if the cluster lacks it. If that fails, the cluster stays up.
void install_recorded_driver(const Cluster& cluster, OnFailure on_failure,
                             const std::optional<DriverPackage>& read = {});

/// Our driver's workload, if the cluster has it.
Json builtin_driver_objects(const GuestSpec& guest);
/// Installs our driver, with DNS and the rest of what kci puts in every cluster. It does not wait for them.
void put_own_manifests(const Cluster& cluster);
/// Loads the cluster's images of our driver and its tools into each node but `except`.
void load_builtin_driver(const Cluster& cluster, const std::vector<int>& except = {});

}  // namespace kci
