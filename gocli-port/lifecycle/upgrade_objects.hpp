#pragma once

#include "cluster/cluster.hpp"

/// What an upgrade of the control plane means for the objects of the API.
namespace kci {

/// Refuses if the target could not read or serve objects that exist, and names them.
void require_objects_fit(const Cluster& cluster, const ClusterRecord& target);

/// While the API is still as it was: removes those of kci's own objects that the target has no use for, and has DRA's
/// stored anew if the target is another minor.
void ready_objects(const Cluster& cluster, const GuestSpec& target);

/// Once it has changed: applies those of kci's own objects that are new or differ, and with `also_missing` any that
/// is gone.
void renew_own_objects(const Cluster& cluster, const ClusterRecord& target, bool also_missing);

}  // namespace kci
