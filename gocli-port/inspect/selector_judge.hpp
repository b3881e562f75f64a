#pragma once

#include "cluster/cluster.hpp"
#include "kube/slices.hpp"

namespace kci {

struct Judgement {
    enum class Is { yes, no, error, unknown };
    Is is = Is::unknown;
    std::string message;  // for the last two
};

/// Judgements, by the selector's text and the device.
using Judgements = std::map<std::pair<std::string, DeviceId>, Judgement>;

/// Has the API server evaluate each selector for each device. The scheduler tells nobody its results, so this makes an
/// admission policy for a few seconds, and submits dry runs that only this policy sees. Results are kept for the
/// process.
Judgements judge_selectors(const Cluster& cluster, const Strings& selectors, const std::vector<OfferedDevice>& devices);

/// The CEL expressions in a class's spec or in a request.
Strings selectors_of(const Json& holder);

}  // namespace kci
