#pragma once

#include "bench.hpp"

/// What the benchmark measures. All but the first two need the cache to hold the default entry, and leave it so.
namespace kci::bench {

/// `make cluster-up` with no build and no cache: the released commit's, and then this checkout's.
void measure_first_runs(Bench& bench);
void measure_starts(Bench& bench, const std::string& stock_kernel_arguments);

void measure_copies(Bench& bench);
void measure_crowds(Bench& bench);
void measure_shared_cache(Bench& bench);
/// Other numbers of nodes and devices: cold, from the nearest entry, and warm.
void measure_other_sizes(Bench& bench);
void measure_driver_loop(Bench& bench);
void measure_driver_check(Bench& bench);

}  // namespace kci::bench
