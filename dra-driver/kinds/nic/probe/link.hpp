#pragma once
// Two ways to the wire, which speak to each other: UDP broadcasts on one port.

#include <chrono>
#include <memory>
#include <string>

#include "vfio/discovery.hpp"

namespace kci::probe {

inline constexpr vfio::PciId igb_function{"0x8086", "0x10ca"};
inline constexpr std::uint16_t udp_port = 47000;

class Link {
  public:
    virtual ~Link() = default;

    /// As in 52:55:01:01:00:01.
    virtual std::string mac() const = 0;
    virtual bool is_up() const = 0;
    virtual void broadcast(const std::string& text) = 0;
    /// The next packet that has come, with or without its headers. Empty if there is none.
    virtual std::string receive() = 0;
};

using Instant = std::chrono::steady_clock::time_point;

/// Drives the function's own rings.
std::unique_ptr<Link> vfio_link(const Location& function, Instant deadline);
/// Needs no privilege.
std::unique_ptr<Link> socket_link(const std::string& interface);

}  // namespace kci::probe
