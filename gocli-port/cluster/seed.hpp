#pragma once

#include "cluster/cluster.hpp"
#include "plan/node_files.hpp"

namespace kci {

/// While a node has this file, it ignores the seed in its initrd. The nodes of a warm entry lack it.
inline constexpr const char* seeded_marker = "/var/lib/kci/seeded";

enum class SeedImages { all, none };
/// The initrd of a node's first boot. It puts `files`, the cluster's keys and kci's container images in the node.
void write_seeded_initrd(const Cluster& cluster, const FileViews& files, SeedImages images, const fs::path& initrd);

}  // namespace kci
