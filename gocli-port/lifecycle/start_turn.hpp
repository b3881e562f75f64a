#pragma once

#include "request/request.hpp"
#include "system/lock.hpp"

namespace kci {

/// How many such clusters may resume side by side.
int starts_at_once(const GuestSpec& guest, int host_cpus);

/// Emulated guests that wake without the CPUs for it fall behind their own periodic work, and then take several times
/// as long as they would one after another. So only as many wake at once as the host has CPUs for. The wait ends after
/// `patience` all the same, and under KVM there is none.
std::optional<Lock> await_turn(const Request& request, Duration patience);

}  // namespace kci
