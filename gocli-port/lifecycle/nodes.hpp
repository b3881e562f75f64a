#pragma once

#include "cluster/cluster.hpp"
#include "image/pulled_images.hpp"

/// Adding and removing workers. The caller holds the cluster's lock.
namespace kci {

/// With the devices that the cluster was made with, and their PCI layout.
NodeRecord new_node_record(const GuestSpec& guest, int number);

/// Returns the new node's number, the lowest that is free.
int add_node(const Cluster& cluster, const PulledImages& images = {});
void remove_node(const Cluster& cluster, int node);

/// Ends a node, deletes its disks, and takes it out of the record.
void drop_node(const Cluster& cluster, int node);
/// Deletes what the API holds of nodes that the record lacks.
void forget_dropped_nodes(const Cluster& cluster);
/// Takes a node that has no VM any more out of the API.
void forget_node(const Cluster& cluster, int node);

}  // namespace kci
