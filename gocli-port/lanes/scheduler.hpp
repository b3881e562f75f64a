#pragma once

#include <future>
#include "lanes/executor.hpp"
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

/// Runs each lane on a cluster of this host.
class HostExecutor final : public LaneExecutor {
  public:
    HostExecutor(const Lanes& lanes, std::vector<LaneDemand> demands, LaneBudget budget, LanePlaces places)
        : lanes_(lanes), demands_(std::move(demands)), budget_(budget), places_(std::move(places)) {}

    [[nodiscard]] bool fits(std::size_t lane) const override;
    void start(std::size_t lane) override;
    LaneResult result(std::size_t lane) override { return started_.at(lane).get(); }

  private:
    const Lanes& lanes_;
    std::vector<LaneDemand> demands_;
    LaneBudget budget_;
    LanePlaces places_;
    std::map<std::size_t, std::future<LaneResult>> started_;
};

}  // namespace kci
