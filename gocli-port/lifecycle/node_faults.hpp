#pragma once

#include "lifecycle/power.hpp"

/// Faults that the user orders for a node. The record has each before it takes effect, and until it has been lifted.
namespace kci {

/// Why the node cannot be given that fault. Empty if it can.
std::string obstacle_to(const ClusterRecord& record, int node, NodeFault fault);
/// It returns at once, and does not wait for Kubernetes to notice.
void fail_node(const Cluster& cluster, int node, NodeFault fault);
/// Returns when the node is Ready, if the faults of other nodes allow that.
void heal_node(const Cluster& cluster, int node, DriverWait wait = DriverWait::included);
/// For nodes that run.
void lift_faults(const Cluster& cluster, const std::vector<int>& nodes);

}  // namespace kci
