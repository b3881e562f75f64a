#pragma once

#include "cluster/cluster.hpp"

/// The steps that give one node another Kubernetes, or other gates and drop-ins. Each may be repeated.
namespace kci {

/// For a node that has just booted from the node image, and has not joined yet.
void bring_to_its_release(const Cluster& cluster, int node);

/// Refuses to take a user's file away if the node would need Debian's version back.
void require_removable_files(const Cluster& cluster, int node, const ClusterRecord& target);
/// Puts the target's programs and files in the node, but for those of the kubelet.
void prepare_node(const Cluster& cluster, int node, const ClusterRecord& target);
/// Returns when the node's components run as the target has them.
void upgrade_control_plane(const Cluster& cluster, int node, const ClusterRecord& target);
/// Makes up for a power cut in the middle of that.
void mend_control_plane(const Cluster& cluster, int node);
/// Returns when the new kubelet has reported.
void upgrade_kubelet(const Cluster& cluster, int node, const ClusterRecord& target);

}  // namespace kci
