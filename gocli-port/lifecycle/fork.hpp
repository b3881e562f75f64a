#pragma once

#include "cluster/cluster.hpp"

namespace kci {

enum class ForkFrom { memory, disks };

/// Makes an independent copy of a running or stopped cluster at `place`, and returns when both are usable. The caller
/// holds the parent's lock. The copy of a stopped cluster boots from its disks.
void fork_cluster(const Cluster& parent, const ClusterLocation& place, ForkFrom from,
                  Backend& backend = real_backend());

}  // namespace kci
