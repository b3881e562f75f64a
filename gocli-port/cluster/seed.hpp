#pragma once

#include "cluster/cluster.hpp"
#include "plan/node_files.hpp"

namespace kci {

/// The initrd of a node's first boot. It puts `files`, the cluster's keys and kci's container images in the node.
void write_seeded_initrd(const Cluster& cluster, const FileViews& files, const fs::path& initrd);

}  // namespace kci
