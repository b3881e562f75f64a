#pragma once

#include "lanes/lane_file.hpp"
#include "lanes/result.hpp"

namespace kci {

struct JobOptions {
    std::string context, image;
    fs::path lane_file, scratch, artifacts;
    Environment caller;
    Environment binary_sources;  // by lane, so that a pod seeks the node image that this host would push
    std::optional<int> at_once;
};

/// Runs each lane or shard as a Job, and returns a result for each lane. Kubernetes decides where and when.
std::vector<LaneResult> run_lanes_as_jobs(const Lanes& lanes, const JobOptions& options);

}  // namespace kci
