#pragma once

#include "base/files.hpp"
#include "lanes/result.hpp"

namespace kci {

struct FailureRate {
    std::string lane, test;  // the test is empty for the command as a whole
    int runs = 0, failures = 0;
};

/// Of lanes that were repeated, from the JUnit files in each run's folder. Within a lane the worst come first.
std::vector<FailureRate> failure_rates(const std::vector<LaneResult>& results, const fs::path& artifacts);

}  // namespace kci
