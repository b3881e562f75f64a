#pragma once

#include "cluster/cluster.hpp"

/// Named states of one cluster, its devices' contents included. The caller holds the cluster's lock.
namespace kci {

struct Snapshot {
    std::string name;
    std::int64_t created = 0;
    std::uint64_t bytes = 0;
    bool has_memory = false;
    std::optional<std::string> damage;  // why its records cannot be read
};

std::vector<Snapshot> list_snapshots(const ClusterPaths& paths);
void save_snapshot(const Cluster& cluster, const std::string& name);
/// The cluster is untouched if the snapshot's disks are damaged.
void restore_snapshot(const Cluster& cluster, const std::string& name);
/// The first half of that: it puts the disks in place and, where it can, the memory, and leaves a start pending.
void load_snapshot(const Cluster& cluster, const std::string& name);
void remove_snapshot(const Cluster& cluster, const std::string& name);

}  // namespace kci
