#pragma once

#include "cluster/cluster.hpp"
#include "inspect/device_view.hpp"

namespace kci {

struct PendingReport {
    std::string text;  // empty for a pod that is not pending
    Json verdicts = Json::array();
};

PendingReport explain_pending(const Cluster& cluster, const Json& pod, const DeviceSources& sources);
/// The same text for each pending pod of the cluster that asks for a device.
std::string explain_all_pending(const Cluster& cluster);

}  // namespace kci
