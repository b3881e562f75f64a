#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include <optional>
#include <string_view>

#include "base/files.hpp"

namespace kci {

sockaddr_in loopback_address(int port);

/// A socket of "tcp" or "udp" that is bound on 127.0.0.1. Port 0 asks for any free one. It is closed if the port
/// cannot be had.
Fd bind_loopback(int port, std::string_view protocol);
sockaddr_in local_address(const Fd& socket);
/// Binds a port and lets it go again.
std::optional<int> try_port(int port, std::string_view protocol = "tcp");

/// For a path that is short enough.
sockaddr_un unix_address(const fs::path& path);
/// The path may be of any length. The result is closed, with the cause in `errno`, if nothing listens there.
Fd connect_unix(const fs::path& path, int patience_seconds = 0);

template <typename Address>
sockaddr* generic(Address& address) {
    return reinterpret_cast<sockaddr*>(&address);
}

}  // namespace kci
