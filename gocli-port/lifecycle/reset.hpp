#pragma once

#include "lifecycle/restore.hpp"

/// A cluster's origin is the saved image of how `up` or `fork` left it. The caller holds the cluster's lock.
namespace kci {

/// The record as `up` or `fork` left it.
ClusterRecord record_as_made(const Cluster& cluster);

/// Starts a cluster from its origin: from the memory if that loads, and otherwise from the disks.
void start_from_origin(const Cluster& cluster, const std::optional<Rewind>& back = {});

/// Keeps the ports, the keys and the snapshots. A cluster without an origin is made again under its old CA.
void reset_cluster(const Cluster& cluster);

}  // namespace kci
