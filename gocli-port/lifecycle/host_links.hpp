#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Of a text from `parse_mounts`. Mounting the same again changes nothing.
void mount_folder(const Cluster& cluster, const std::string& text);
/// The cluster may be stopped.
void unmount_folder(const Cluster& cluster, const std::string& node_folder);

/// For `[NAMESPACE/]SERVICE[:PORT]`. Returns the host's port, which is the same each time.
int forward_service(const Cluster& cluster, const std::string& typed);

}  // namespace kci
