#pragma once

#include "cluster/cluster.hpp"

/// Turning booted nodes into a cluster, with kubeadm.
namespace kci {

/// For node01, beside its planned files. They put off importing the driver's images until a CPU is free for it.
FileTree first_boot_files();
/// `kubeadm init` runs in two halves. Started together with the API server, the controller manager takes CPU from
/// it, gives up on it, and then waits out a restart back-off.
/// The first half fails by name for one of `container_images` that node01 lacks.
void init_api_server(const Cluster& cluster, const Strings& container_images);
void init_controllers(const Cluster& cluster);
/// Joins all of `nodes` but the first control plane, with a token that is deleted afterwards.
void join_nodes(const Cluster& cluster, const std::vector<int>& nodes);
/// Labels, pod ranges and local volumes of the nodes in `nodes`.
void register_nodes(const Cluster& cluster, const std::vector<int>& nodes);
/// The control planes are workers only while there is no other node.
void label_workers(const Cluster& cluster);
/// Gives a node that has registered its volumes and its topology's labels.
void furnish_node(const Cluster& cluster, int node);

}  // namespace kci
