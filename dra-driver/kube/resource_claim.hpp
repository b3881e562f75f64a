#pragma once
// Reads ResourceClaim objects. What the driver needs of them is the same from v1alpha3 to v1.

#include "base/json.hpp"
#include "core/profile.hpp"

namespace kci::driver {

/// This driver's part of an allocated claim. Throws if it is unallocated, or its parameters are invalid.
Claim read_claim(const Json& object, const std::string& node_name, const Profiles& profiles);

/// Whether anything on this node may still use the claim, as far as the object tells. Also reads v1alpha2.
bool is_wanted_on(const Json& object, const Config& config);

/// The pods for which the claim is reserved, as "namespace/name". Also reads v1alpha2.
std::vector<std::string> reserving_pods(const Json& object);

}  // namespace kci::driver
