#pragma once

#include "base/text.hpp"

namespace kci {

/// Exit statuses of a lane that are not its command's own. timeout(1) uses the same two.
inline constexpr int lane_timed_out = 124, lane_not_provisioned = 125;

/// One of up, push, setup, test, logs, teardown, fork, reset, down and job. A shard, a retry or a repeated run adds its
/// number: test-2, test-2-retry-1, test-run-3.
struct StageResult {
    std::string name;
    double seconds = 0;
    int status = 0;
    std::string problem;  // empty if it passed
    std::string output;   // the end of what it printed
    bool timed_out = false, interrupted = false;
    bool made_good = false;  // by a retry
};

struct LaneResult {
    std::string name;
    /// passed, flaky, failed, timed-out, up-failed, setup-failed, teardown-failed, down-failed, interrupted or skipped
    std::string verdict = "skipped";
    int status = 0;
    std::vector<StageResult> stages;
    bool optional = false;
    int shards = 1;
    Strings retained;  // for each cluster that is kept, the shell command that selects it

    [[nodiscard]] double seconds() const {
        double total = 0;
        for (const auto& stage : stages) total += stage.seconds;
        return total;
    }
};

}  // namespace kci
