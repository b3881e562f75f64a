#pragma once

#include "cluster/cluster.hpp"
#include "inspect/judgement.hpp"

namespace kci {

/// Collects what helps to explain a cluster, and no secret. A part that cannot be had is listed in missing.txt.
void collect_logs(const ClusterView& cluster, const fs::path& folder, const SelectorJudge& judge = judge_nothing);

/// Has the values of the cluster's Secrets masked, since a pod may print what it is given. False if they cannot be
/// read.
bool hide_secrets_of(const ClusterView& cluster);

/// What the collected logs say of each pending pod that asks for a device, or why they cannot say it.
std::string pending_report(const fs::path& folder);
bool holds_collected_logs(const fs::path& folder);

}  // namespace kci
