#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Swaps in the user's driver at `path`, or as last given, or else our own as it is now built in `programs`.
void reload_driver(const Cluster& cluster, const std::string& path, const Folders& folders, const fs::path& programs);

/// Our driver's workload, if the cluster has it.
Json builtin_driver_objects(const GuestSpec& guest);
/// Loads the cluster's images of our driver and its tools into each node but `except`.
void load_builtin_driver(const Cluster& cluster, const std::vector<int>& except = {});

}  // namespace kci
