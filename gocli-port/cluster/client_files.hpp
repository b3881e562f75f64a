#pragma once

#include "cluster/cluster.hpp"

/// The files through which other programs reach a cluster.
namespace kci {

/// Without what the user has changed in the cluster's file.
Json fresh_kubeconfig(const Cluster& cluster);
/// The kubeconfig, and the files that kubevirtci's scripts read where the cluster has a scope.
void write_client_files(const Cluster& cluster);
void copy_kubeconfig(const Cluster& cluster, const fs::path& copy);
/// Those outside the cluster's folder. A copy of the kubeconfig that has been changed is the user's, and stays.
void remove_client_files(const ClusterLocation& location);

}  // namespace kci
