#pragma once

#include "cluster/cluster.hpp"

namespace kci {

struct GateReading {
    std::string component, node, gate;
    bool wanted = false;
    std::optional<bool> reported;  // nothing if the component does not know the gate

    [[nodiscard]] bool right() const { return reported == wanted; }
    [[nodiscard]] std::string describe() const;
};

/// Asks each running component for the gates that the plan expects of it.
std::vector<GateReading> read_gates(const ClusterView& cluster);
/// Fails with every reading that is wrong.
void require_gates(const std::vector<GateReading>& readings);

}  // namespace kci
