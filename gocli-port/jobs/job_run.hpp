#pragma once

#include "jobs/engine.hpp"
#include "jobs/parcel.hpp"

namespace kci {

/// One lane or shard, and all that its pod needs.
struct JobTask {
    Lane cell;
    fs::path files;  // their archive
    Json job;
};

/// Submits the Job, gives each pod that it gets the files, and brings the results of the one that finishes into
/// `artifacts`. A failure or a signal ends in a result, not an exception.
LaneResult run_job(Engine& engine, const JobTask& task, const fs::path& scratch, const fs::path& artifacts);

}  // namespace kci
