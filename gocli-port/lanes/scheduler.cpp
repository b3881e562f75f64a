#include "lanes/scheduler.hpp"

#include <future>
#include <thread>

#include "base/error.hpp"

namespace kci {

bool fits_beside(const LaneDemand& lane, const std::vector<LaneDemand>& running, const LaneBudget& budget) {
    if (running.empty()) return true;
    int cpus = lane.cpus;
    std::uint64_t memory = lane.memory;
    int clusters = lane.clusters;
    for (const auto& other : running) {
        clusters += other.clusters;
        cpus += other.cpus;
        memory += other.memory;
        if (std::any_of(lane.ports.begin(), lane.ports.end(), [&](int port) { return includes(other.ports, port); }))
            return false;
    }
    return memory <= budget.memory && (budget.lanes ? clusters <= *budget.lanes : cpus <= budget.cpus);
}

LaneDemand with_copies(const LaneDemand& one, int shards, const LaneBudget& budget) {
    std::vector<LaneDemand> running{one};
    const LaneDemand copy{one.cpus, one.memory};  // it gets ports of its own
    while (std::ssize(running) < shards && fits_beside(copy, running, budget)) running.push_back(copy);
    const int count = static_cast<int>(running.size());
    return {one.cpus * count, one.memory * count, one.ports, count};
}

std::vector<LaneResult> run_lanes(const Lanes& lanes, const std::vector<LaneDemand>& demands, const LaneBudget& budget,
                                  const LanePlaces& places) {
    std::vector<std::future<LaneResult>> started;
    const auto running = [&] {
        std::vector<LaneDemand> unfinished;
        for (std::size_t index = 0; index < started.size(); ++index) {
            if (started[index].wait_for(0s) != std::future_status::ready) unfinished.push_back(demands[index]);
        }
        return unfinished;
    };
    try {
        while (started.size() < lanes.size()) {
            const std::size_t next = started.size();
            const bool fits = fits_beside(demands[next], running(), budget);
            throw_if_interrupted();
            if (fits) {
                started.push_back(std::async(std::launch::async, run_lane, std::cref(lanes[next]), std::cref(places),
                                             demands[next].clusters));
            } else {
                std::this_thread::sleep_for(50ms);
            }
        }
    } catch (const Interrupted&) {
        // Each running lane sees the signal too, and removes its cluster.
    }
    std::vector<LaneResult> results;
    for (std::size_t index = 0; index < lanes.size(); ++index) {
        results.push_back(index < started.size()
                              ? started[index].get()
                              : LaneResult{.name = lanes[index].name, .optional = lanes[index].optional});
    }
    return results;
}

}  // namespace kci
