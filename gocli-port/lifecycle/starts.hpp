#pragma once

#include "cluster/identity.hpp"

/// The steps that `up`, `reset` and `fork` share.
namespace kci {

/// Makes a control plane on new nodes. `more_files` go to node01. The cluster has its SSH keys already.
void start_cold(const Cluster& cluster, const Strings& container_images, FileTree more_files = {});

/// What follows a cold start and a warm one alike: the cluster gets its keys, its name and its devices.
void make_own(const Cluster& cluster, Keys keys);
/// Whether restored nodes and their DNS still work.
void check_restored(const Cluster& cluster);

}  // namespace kci
