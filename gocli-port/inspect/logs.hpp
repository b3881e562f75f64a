#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Among the collected logs, it says why each pod that asks for a device is pending.
inline const std::string pending_pods_file = "pending.txt";

/// Collects what helps to explain a cluster, and no secret. A part that cannot be had is listed in missing.txt.
void collect_logs(const Cluster& cluster, const fs::path& folder);

bool holds_collected_logs(const fs::path& folder);

}  // namespace kci
