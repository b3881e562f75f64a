#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Whether any device may have a model or attributes.
bool has_disguises(const GuestSpec& guest);
/// Tells a node's kernel and our driver what its devices pass for. It comes before they are plugged in.
void disguise_devices(const Cluster& cluster, int node);

}  // namespace kci
