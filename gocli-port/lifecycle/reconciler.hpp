#pragma once

#include "lifecycle/power.hpp"

/// Every change is an `Operation` in the record before it is made, and this is the one place that finishes one that
/// failed or was killed. docs/architecture.md draws the states. The caller holds the cluster's lock.
namespace kci {

void save_record(const Cluster& cluster);
void set_pending(const Cluster& cluster, std::optional<Operation> operation);
/// Marks a new cluster as running, and notes how it is for `reset`.
void finish_creating(const Cluster& cluster);

/// Makes a change to a running cluster. If `work` fails, the cluster is made whole again before the error goes on.
void carry_out(const Cluster& cluster, Operation operation, const std::function<void()>& work);

/// Brings a cluster to a usable state from any other: stopped, partly dead, paused, or left by a killed command.
void reconcile(const Cluster& cluster, DriverWait wait = DriverWait::included);

/// Fails while an unfinished restore, reset or upgrade has left the disks half changed.
void require_own_disks(const Cluster& cluster);

/// Stops the nodes' CPUs.
void pause_cluster(const Cluster& cluster);
/// Nothing changes in a paused node but the time. Any other cluster is reconciled.
void resume_cluster(const Cluster& cluster);

/// Shuts the nodes down. Only an unfinished restore or reset stays pending, since the disks are of no use without it.
void stop_cluster(const Cluster& cluster);

}  // namespace kci
