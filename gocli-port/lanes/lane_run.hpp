#pragma once

#include "lanes/lane_file.hpp"
#include "lanes/result.hpp"

namespace kci {

struct LanePlaces {
    fs::path kci;         // the program that makes and removes the clusters
    fs::path scratch;     // holds a folder for each running lane
    fs::path artifacts;   // gets a folder for each lane
    bool retain = false;  // keeps the cluster of a lane that has failed
    std::string push_to;  // a shared cache that gets what `up` has saved
};

/// What tells a lane's processes which cluster and which folder are theirs.
Environment runners_variables(const Lane& lane, const LanePlaces& places, const fs::path& scope);

/// From the lane's folder of artifacts, since they would pass for this run's.
void remove_earlier_reports(const Lane& lane, const fs::path& folder);

/// Runs up, setup, the command, logs if it failed, teardown and down. A failure or a signal ends in a result, not an
/// exception.
LaneResult run_lane(const Lane& lane, const LanePlaces& places, int clusters);

}  // namespace kci
