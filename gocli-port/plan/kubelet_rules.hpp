#pragma once

#include "plan/merge.hpp"

namespace kci {

/// Refuses fields that the kubelet can read one by one, but does not start with together.
/// `cpus` is the number that the smallest of these nodes has.
void check_kubelet_rules(const MergedFeatures& merged, int cpus);

}  // namespace kci
