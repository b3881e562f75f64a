#include "lanes/scheduler.hpp"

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

bool HostExecutor::fits(std::size_t lane) const {
    std::vector<LaneDemand> running;
    for (const auto& [other, result] : started_) {
        if (result.wait_for(0s) != std::future_status::ready) running.push_back(demands_[other]);
    }
    return fits_beside(demands_[lane], running, budget_);
}

void HostExecutor::start(std::size_t lane) {
    started_[lane] =
        std::async(std::launch::async, run_lane, std::cref(lanes_[lane]), std::cref(places_), demands_[lane].clusters);
}

}  // namespace kci
