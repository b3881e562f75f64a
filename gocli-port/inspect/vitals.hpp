#pragma once

#include "guest/guest.hpp"

namespace kci {

/// What a node's kernel tells of it, which it does even while Kubernetes does not answer.
struct Vitals {
    static Vitals of(const Guest& guest, const Tick& tick);
    static Vitals parse(const std::string& said);

    double load = 0;  // over the last minute
    std::uint64_t free_memory = 0, free_disk = 0;
    std::map<std::string, char> process_states;  // by name, which the kernel cuts to 15 characters
};

}  // namespace kci
