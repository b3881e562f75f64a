#pragma once

#include "cluster/cluster.hpp"
#include "plan/node_files.hpp"

namespace kci {

/// While a node has this file, it ignores the seed in its initrd. The nodes of a warm entry lack it.
inline constexpr const char* seeded_marker = "/var/lib/kci/seeded";

enum class SeedImages { all, none };
/// The initrd of a node's first boot. It puts `files`, the cluster's keys and kci's container images in the node.
void write_seeded_initrd(const Cluster& cluster, const FileViews& files, SeedImages images, const fs::path& initrd);

inline const std::string policy_enforcer_path = "/usr/local/sbin/kci-network-policy";

/// The program itself. Empty if that build of the driver has none.
std::string policy_enforcer_in(const fs::path& tools);
std::string policy_enforcer_of(const Cluster& cluster);

}  // namespace kci
