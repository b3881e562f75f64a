#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// What a node says is broken beyond waiting, such as a crash-looping container. Empty if nothing is.
std::string node_diagnosis(const Guest& guest, const Tick& tick = {});

/// A check for long waits. Every few seconds it asks the nodes, and fails with the cause if one is hopeless.
Tick failing_on_diagnosis(const ClusterView& cluster, std::vector<int> nodes);
/// A container's first `count` restarts were asked for, so the diagnosis must not take them for crashes.
void excuse_restarts(const Guest& guest, const std::string& container, int count);

}  // namespace kci
