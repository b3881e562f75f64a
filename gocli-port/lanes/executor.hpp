#pragma once

#include "lanes/lane_file.hpp"
#include "lanes/result.hpp"

namespace kci {

/// Where the lanes of one run are carried out. Each is known by its place in the list.
class LaneExecutor {
  public:
    virtual ~LaneExecutor() = default;

    /// Whether it can start now, beside those that run.
    [[nodiscard]] virtual bool fits(std::size_t lane) const = 0;
    virtual void start(std::size_t lane) = 0;
    /// Waits for a lane that has started. After a signal, it ends by itself and removes its cluster.
    virtual LaneResult result(std::size_t lane) = 0;
};

/// Starts the lanes in order, each as soon as it fits. After a signal, those that have not started are skipped.
std::vector<LaneResult> run_lanes(const Lanes& lanes, LaneExecutor& executor);

}  // namespace kci
