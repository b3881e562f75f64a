#pragma once

#include "qemu/qemu_command.hpp"

namespace kci {

/// Adds each NUMA node with its expander, and the switches and ports of a topology.
void add_numa_nodes(QemuCommand& command, const Machine& machine);

}  // namespace kci
