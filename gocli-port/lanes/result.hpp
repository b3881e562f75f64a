#pragma once

#include "base/text.hpp"

namespace kci {

/// Exit statuses of a lane that are not its command's own. timeout(1) uses the same two.
inline constexpr int lane_timed_out = 124, lane_not_provisioned = 125;

/// One of up, test, logs and down. With shards, also fork and reset, and each has a number: test-2.
struct StageResult {
    std::string name;
    double seconds = 0;
    int status = 0;
    std::string problem;  // empty if it passed
    std::string output;   // the end of what it printed
    bool timed_out = false, interrupted = false;
};

struct LaneResult {
    std::string name;
    /// passed, failed, timed-out, up-failed, down-failed, interrupted or skipped
    std::string verdict = "skipped";
    int status = 0;
    std::vector<StageResult> stages;

    [[nodiscard]] double seconds() const {
        double total = 0;
        for (const auto& stage : stages) total += stage.seconds;
        return total;
    }
};

}  // namespace kci
