#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Of the API's copy of a control plane's pod.
std::string static_pod_path(const std::string& component, const std::string& node);

/// After a boot, the controller manager and the scheduler would wait until their own old leases had run out.
void free_leases_of_last_boot(const Cluster& cluster);

/// The same after their pods have been replaced.
void free_leases_of_replaced_pods(const Cluster& cluster);

}  // namespace kci
