#pragma once

#include "cluster/cluster.hpp"

/// What "usable" means. Each wait asks the running parts, and trusts no status from before this boot.
namespace kci {

void await_api(const ClusterView& cluster);
/// The same without asking the nodes what is wrong, for while other threads use them.
void await_api_alone(const ClusterView& cluster);
void await_node(const ClusterView& cluster, int node);
/// Every node Ready and untainted, DNS answering on each, and the default service account present.
void await_workloads(const ClusterView& cluster);

/// Why a Node object is not ready for pods. Empty if it is.
std::string node_gap(const Json& node);

/// Waits until `gap` returns nothing. The last gap explains a timeout.
void await_no_gap(const ClusterView& cluster, const std::string& what, const std::function<std::string()>& gap);

}  // namespace kci
