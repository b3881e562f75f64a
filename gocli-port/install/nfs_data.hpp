#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Copies the files and folders in `folder` into the NFS export on node01, with their permissions.
void copy_nfs_data(const Cluster& cluster, const fs::path& folder);

}  // namespace kci
