#pragma once

#include <vector>

#include "uplink/packet.hpp"

namespace kci {

/// What a node may reach. At first that is nothing.
struct Reach {
    bool outside = false;
    std::vector<int> host_ports;  // of the loopback, at the gateway's address
    bool folders = false;         // whether the uplink's file server listens

    [[nodiscard]] bool allows(const Packet& packet) const;
};

}  // namespace kci
