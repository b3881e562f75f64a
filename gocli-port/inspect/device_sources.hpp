#pragma once

#include "cluster/cluster.hpp"
#include "inspect/device_view.hpp"

namespace kci {

DeviceSources read_device_sources(const ClusterView& cluster);
/// Our driver's record of who had which device on each running node, oldest first.
Json read_device_history(const ClusterView& cluster);

}  // namespace kci
