#pragma once

#include "lanes/lane_run.hpp"

namespace kci {

/// What a lane's cluster takes of the host.
struct LaneDemand {
    int cpus = 0;
    std::uint64_t memory = 0;
    std::vector<int> ports;  // those that its settings fix
    int clusters = 1;        // that run its shards side by side; the amounts are those of all
};

struct LaneBudget {
    int cpus = 0;
    std::uint64_t memory = 0;
    std::optional<int> lanes;  // the user's own count, which replaces the limit on CPUs
};

/// A lane always fits an idle host, so that `up` can say what it lacks.
bool fits_beside(const LaneDemand& lane, const std::vector<LaneDemand>& running, const LaneBudget& budget);

/// The demand of a lane with as many clusters as its shards can use and the idle host fits.
LaneDemand with_copies(const LaneDemand& one, int shards, const LaneBudget& budget);

/// Starts the lanes in order, each as soon as it fits. After a signal, those that have not started are skipped.
std::vector<LaneResult> run_lanes(const Lanes& lanes, const std::vector<LaneDemand>& demands, const LaneBudget& budget,
                                  const LanePlaces& places);

}  // namespace kci
