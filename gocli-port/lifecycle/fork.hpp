#pragma once

#include "cluster/cluster.hpp"

namespace kci {

enum class ForkFrom { memory, disks };

inline constexpr int most_forks = 64;

struct ForkPlace : ClusterLocation {
    Backend* backend = &real_backend();
};

/// Makes an independent copy of a running or stopped cluster at each place, in one pause, and returns when all are
/// usable. If one fails, none is left. The caller holds the parent's lock. A stopped cluster's copies boot.
void fork_cluster(const Cluster& parent, const std::vector<ForkPlace>& places, ForkFrom from);

}  // namespace kci
