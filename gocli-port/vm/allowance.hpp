#pragma once

#include "base/files.hpp"
#include "model/machine.hpp"

namespace kci {

struct Allowance {
    int cpus = 0;
    std::uint64_t memory = 0;
};

/// What the host has, or what the container or service that kci runs in may use of it.
Allowance own_allowance();

/// Lowers `whole` to the limits of a cgroup and of each one above it. `membership` is as in /proc/self/cgroup.
Allowance within_cgroups(Allowance whole, const fs::path& mount, const std::string& membership);

/// How many guests of `guest_cpus` each may be busy side by side. Emulated ones that must share the host's CPUs take
/// several times as long as they would one after another.
int busy_at_once(Accel accel, int guest_cpus, int host_cpus);

}  // namespace kci
