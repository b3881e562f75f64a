#pragma once

#include "bench.hpp"

/// What is measured twice in one run: with this build, and with that of the last release. Each needs the default entry.
namespace kci::bench {

inline const std::string released_commit = "3de7953";

/// The folder of that commit's programs, which are built if need be.
fs::path released_programs();

/// `make cluster-up` with no build and no cache. It leaves the cache empty.
void measure_first_run(Bench& bench);
void measure_cold_start(Bench& bench);
/// A warm `up` with its first pod, and then the node at rest.
void measure_first_pod(Bench& bench);
void measure_image_load(Bench& bench);
void measure_forks(Bench& bench);
void measure_crowded_start(Bench& bench);
void measure_start_with_driver(Bench& bench);
void measure_driver_check(Bench& bench);

}  // namespace kci::bench
