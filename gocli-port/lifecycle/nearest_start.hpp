#pragma once

#include "cluster/cluster.hpp"
#include "store/saved_image.hpp"
#include "store/warm_traits.hpp"

namespace kci {

/// Makes the cluster of `wanted` from an entry that has its control plane, but other nodes, devices or another build
/// of the driver. The result is as after a cold start: usable, and not yet the cluster's own.
void start_from_nearest(const Cluster& cluster, const SavedImage& entry, const WarmTraits& stored,
                        const WarmTraits& wanted, const HostFacts& host);

}  // namespace kci
