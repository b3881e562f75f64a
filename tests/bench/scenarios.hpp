#pragma once

#include "bench.hpp"

/// What the benchmark measures. All need the cache to hold the default entry, and leave it so.
namespace kci::bench {

void measure_starts(Bench& bench, const std::string& stock_kernel_arguments);

void measure_resets(Bench& bench);
void measure_crowds(Bench& bench);
void measure_shared_cache(Bench& bench);
/// Other numbers of nodes and devices: cold, from the nearest entry, and warm.
void measure_other_sizes(Bench& bench);
void measure_driver_loop(Bench& bench);

}  // namespace kci::bench
