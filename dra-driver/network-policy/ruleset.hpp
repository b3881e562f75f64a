#pragma once

#include "network-policy/cluster.hpp"

namespace kci::driver::network_policy {

/// One transaction for `nft -f` that puts this node's rules in place of any earlier ones.
/// Without a policy, it removes the table.
std::string ruleset_for(const Cluster& cluster);

}  // namespace kci::driver::network_policy
