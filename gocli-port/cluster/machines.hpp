#pragma once

#include "cluster/cluster.hpp"
#include "plan/node_files.hpp"

/// The VMs: making, starting and ending them. The hub must be running before any node starts.
namespace kci {

/// Starts the hub if it is not running, and gives every node its sockets on it.
void ensure_hub(const Cluster& cluster);

/// For a node whose QEMU runs: forwards its ports, and lets it reach what the record says.
void ensure_uplink(const Cluster& cluster, int node);

/// An overlay on one of the cluster's layers, or without `layer` on the node image.
void create_root_disk(const Cluster& cluster, int node, const std::string& layer);
/// Gives a node new disks, and boots it with `files` put in place before its first program runs.
void boot_new_node(const Cluster& cluster, int node, const FileViews& files, const std::string& layer = {});
/// Ends the node's QEMU if it has one, and boots it from the disks that it has, with all its devices.
void boot_node(const Cluster& cluster, int node);
/// Starts a node's QEMU from saved memory, and leaves it paused.
void restore_node(const Cluster& cluster, int node, const fs::path& memory, const std::vector<fs::path>& ram_files);
/// False for a QEMU that never got to run, or that a killed restore left waiting.
bool has_live_guest(const Vm& vm);

/// Asks the guest to power off, and ends its QEMU if it does not.
void shut_down_node(const Guest& guest);
void kill_node(const Guest& guest);
void kill_machines(const Cluster& cluster);

}  // namespace kci
