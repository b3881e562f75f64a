#pragma once

#include "cluster/cluster.hpp"
#include "supply/chart.hpp"

/// What Helm does in a cluster, until the cluster's deadline.
namespace kci {

/// Installs or upgrades it, and returns its objects without its hooks.
Json install_chart(const Cluster& cluster, const Chart& chart);
/// The revision that is deployed, or 0.
int deployed_revision(const Cluster& cluster, const HelmRelease& release);
/// Undoes a change, without hooks. For 0 it uninstalls the release.
void return_to_revision(const Cluster& cluster, const HelmRelease& release, int earlier);
/// With its hooks. It does nothing if there is no such release.
void uninstall(const Cluster& cluster, const HelmRelease& release);

}  // namespace kci
