#pragma once

#include <vector>

#include "uplink/packet.hpp"

namespace kci {

/// What a node may reach. At first that is nothing.
struct Reach {
    bool outside = false;
    std::vector<int> host_ports;  // of the loopback, at the gateway's address
    std::vector<int> own_ports;   // on which the uplink itself serves

    [[nodiscard]] bool allows(const Packet& packet) const;
};

/// Whether it belongs to a connection that the host has opened from `gateway`.
bool answers_forwarded_port(const Packet& packet, std::string_view gateway);

}  // namespace kci
