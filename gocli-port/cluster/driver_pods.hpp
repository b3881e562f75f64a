#pragma once

#include "cluster/cluster.hpp"
#include "kube/pod_trouble.hpp"

/// The pods of a DRA driver, whoever wrote it.
namespace kci {

/// What kci has installed of a user's driver. It is kept in the cluster, so that snapshots and forks agree with it.
struct InstalledDriver {
    std::string release, space;    // of a chart
    Json objects = Json::array();  // only their kinds and names

    static InstalledDriver read(const ClusterView& cluster);
    void write(const Cluster& cluster) const;
};

/// Whether a workload's pods can reach the folder in which the kubelet looks for plugins.
bool is_kubelet_plugin(const Json& workload);
/// The DaemonSets that may be DRA plugins.
Json plugin_daemon_sets(const ClusterView& cluster);
bool is_builtin_plugin(const Json& daemon_set);

/// The pods that a live workload selects, those that are ending included.
Json pods_of(const ClusterView& cluster, const Json& workload);
std::string pod_path(const Json& pod);
/// The end of what each container has printed. For one that waits to be restarted, what it printed before.
std::string log_tail(const ClusterView& cluster, const Json& pod, int lines);

/// The names of the sockets that were made at `since` or later, by the node's clock, and that its kubelet has
/// registered.
Strings registered_plugins(const ClusterView& cluster, int node, double since);
double node_time(const Guest& guest);

}  // namespace kci
