#pragma once

#include "inspect/judgement.hpp"

namespace kci {

/// Has the API server evaluate each selector for each device. The scheduler tells nobody its results, so this makes an
/// admission policy for a few seconds, and submits dry runs that only this policy sees. Results are kept for the
/// process.
Judgements judge_selectors(const Cluster& cluster, const Strings& selectors, const std::vector<OfferedDevice>& devices);

}  // namespace kci
