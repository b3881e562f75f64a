#pragma once

#include "plan/topology.hpp"

namespace kci {

/// From the preset or the file in KUBEVIRTCI_TOPOLOGY, or else from the variables of kubevirtci's device lanes.
Topology chosen_topology(const Settings& settings);

}  // namespace kci
