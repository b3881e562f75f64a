#pragma once

#include "cluster/cluster.hpp"

/// Turning all nodes of a cluster on and off.
namespace kci {

/// Moves the record to this host's QEMU and accelerator, unless a node is running.
HostFacts adapt_to_host(const Cluster& cluster);
/// Revives or boots it. The hub must be running.
void start_node(const Cluster& cluster, int node);
/// The same for each node, and the hub.
void start_nodes(const Cluster& cluster);
/// For nodes that are all paused or running.
void resume_nodes(const Cluster& cluster);
/// `driver check` waits for the driver itself, since one that does not return is its finding.
enum class DriverWait { included, left_out };

/// The waits that end the start of nodes that have been in a cluster before, or have just joined.
void await_usable(const Cluster& cluster, DriverWait wait = DriverWait::included);

void shut_down_nodes(const Cluster& cluster);
/// Ends its VMs and deletes its files. It needs no record, so it works on a damaged cluster, and where there is none.
void remove_cluster(const ClusterLocation& location, Backend& backend = real_backend());

}  // namespace kci
