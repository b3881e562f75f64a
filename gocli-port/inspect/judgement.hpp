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

/// To judge takes an object in the cluster, so a report is given the means.
using SelectorJudge = std::function<Judgements(const Strings& selectors, const std::vector<OfferedDevice>& devices)>;
/// For a report that may put nothing there. It knows of no selector whether it holds.
Judgements judge_nothing(const Strings& selectors, const std::vector<OfferedDevice>& devices);

/// The CEL expressions in a class's spec or in a request.
Strings selectors_of(const Json& holder);

}  // namespace kci
