#pragma once

#include "inspect/health.hpp"

namespace kci {

struct ClusterStatus {
    enum class State { running, starting, stopped, broken, paused };
    State state;
    Strings problems;   // each names the part that is broken
    Findings findings;  // of a cluster that should run: its problems, and lesser ones

    void add(Finding finding);
    [[nodiscard]] bool healthy() const { return state == State::running && findings.empty(); }
};

constexpr auto names_of(ClusterStatus::State) {
    return std::array{"running", "starting", "stopped", "broken", "paused"};
}

/// From the record and the VMs alone, so it answers at once.
ClusterStatus quick_status(const ClusterView& cluster);
/// Also asks Kubernetes, the nodes and the driver.
ClusterStatus full_status(const ClusterView& cluster);

}  // namespace kci
