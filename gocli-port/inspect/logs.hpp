#pragma once

#include "cluster/cluster.hpp"
#include "inspect/judgement.hpp"

namespace kci {

/// Collects what helps to explain a cluster, and no secret. A part that cannot be had is listed in missing.txt.
void collect_logs(const ClusterView& cluster, const fs::path& folder, const SelectorJudge& judge = judge_nothing);

/// Among the collected logs, it says why each pod that asks for a device is pending.
inline const std::string pending_pods_file = "pending.txt";

bool holds_collected_logs(const fs::path& folder);

}  // namespace kci
