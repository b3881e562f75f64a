#pragma once

#include "cluster/cluster.hpp"

/// The nodes' side of the record's mounts and forwarded services. No warm entry holds it.
namespace kci {

/// Fails, with the remedy, if the host's folder of a mount is gone.
void require_host_folders(const ClusterRecord& record);

/// Makes the node mount the record's folders and no others, now and before its kubelet starts at each boot.
void apply_mounts(const Cluster& cluster, int node);
void relay_services(const Cluster& cluster);

/// Both, where the record has anything for them to do.
void attach_host_links(const Cluster& cluster);

}  // namespace kci
