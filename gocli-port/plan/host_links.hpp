#pragma once

#include "plan/plan.hpp"

namespace kci {

/// Adds the mount of a text from `parse_mounts`. Refuses one that would hide another or a part of the node.
void add_mount(std::vector<Mount>& mounts, const std::string& text, const std::string& origin);

void plan_mounts(const Settings& settings, Plan& plan);
/// Those of the port flags, KUBEVIRTCI_PORTS and KUBEVIRTCI_HOST_PORTS.
void plan_ports(const Settings& settings, Plan& plan);

}  // namespace kci
