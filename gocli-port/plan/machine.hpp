#pragma once

#include "model/guest_spec.hpp"
#include "model/host_facts.hpp"
#include "plan/topology.hpp"

namespace kci {

/// Sets the number of nodes, the machine and a topology's boards. Sizes that the user left open are fitted to the
/// host, with a note.
void plan_machines(const Settings& settings, const HostFacts& host, const Topology& topology, GuestSpec& guest,
                   Strings& notes);
/// Once the devices are planned, fits the CPU to a QEMU that would break their SR-IOV functions.
void keep_bars_low(const HostFacts& host, GuestSpec& guest);
/// Of the two settings that make nested virtualisation a must, the one that counts.
BooleanSetting nesting_demand(const Settings& settings);

}  // namespace kci
