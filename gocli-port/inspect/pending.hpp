#pragma once

#include "cluster/cluster.hpp"
#include "inspect/device_view.hpp"
#include "inspect/judgement.hpp"

namespace kci {

struct PendingReport {
    std::string text;  // empty for a pod that is not pending
    Json verdicts = Json::array();
};

PendingReport explain_pending(const ClusterView& cluster, const Json& pod, const DeviceSources& sources,
                              const SelectorJudge& judge);
/// The same text for each pending pod of the cluster that asks for a device.
std::string explain_all_pending(const ClusterView& cluster, const SelectorJudge& judge);

}  // namespace kci
