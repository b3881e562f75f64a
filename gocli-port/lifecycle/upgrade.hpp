#pragma once

#include "lifecycle/power.hpp"
#include "request/upgrade_request.hpp"

/// Taking a running cluster to another provider, or to other gates and drop-ins. The caller holds the cluster's lock.
namespace kci {

/// Whether there was anything to do. What the cluster's objects or disks rule out is refused before any change.
bool upgrade_cluster(const Cluster& cluster, const UpgradeRequest& request, DriverWait wait = DriverWait::included);

/// The reconciler's part: it does what is left of the stored upgrade. One that fails is given up, so that the cluster
/// can still be started, and takes another.
void finish_upgrade(const Cluster& cluster);

}  // namespace kci
