#pragma once

#include "cluster/identity.hpp"

/// A cluster's origin is the saved image of how `up` or `fork` left it. The caller holds the cluster's lock.
namespace kci {

/// Starts a cluster without VMs from its origin: from the memory if that loads, and otherwise from the disks.
void start_from_origin(const Cluster& cluster, const HostFacts& host);

/// Keeps the ports, the keys and the snapshots. A cluster without an origin is made again under its old CA.
void reset_cluster(const Cluster& cluster);

}  // namespace kci
