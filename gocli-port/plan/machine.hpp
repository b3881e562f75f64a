#pragma once

#include "model/guest_spec.hpp"
#include "model/host_facts.hpp"
#include "plan/topology.hpp"

namespace kci {

/// Sets the number of nodes, the machine and a topology's boards. Sizes that the user left open are fitted to the
/// host, with a note.
void plan_machines(const Settings& settings, const HostFacts& host, const Topology& topology, GuestSpec& guest,
                   Strings& notes);
/// Of the two settings that make nested virtualisation a must, the one that counts.
BooleanSetting nesting_demand(const Settings& settings);

}  // namespace kci
