#pragma once

#include "settings/settings.hpp"
#include "store/paths.hpp"

/// A cluster's context in the user's own kubeconfig. The cluster's kubectl edits the files, under its own rules.
/// `fresh` is the cluster's kubeconfig.
namespace kci {

/// Into the files of KUBECONFIG, or else ~/.kube/config.
void merge_kubeconfig(const ClusterPaths& paths, const Json& fresh, const Environment& environment);

/// Both leave alone a context that the user has removed, or that another cluster has taken over.
void renew_merged_kubeconfigs(const ClusterPaths& paths, const Json& fresh);
void unmerge_kubeconfigs(const ClusterPaths& paths);

}  // namespace kci
