#include "system/sockets.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

namespace kci {

sockaddr_in loopback_address(int port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Fd bind_loopback(int port, std::string_view protocol) {
    const bool tcp = protocol == "tcp";
    Fd socket(::socket(AF_INET, (tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0));
    // Closed TCP connections linger, and must not count. For UDP the option would let another user share the port.
    const int reuse = tcp ? 1 : 0;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
    sockaddr_in address = loopback_address(port);
    return ::bind(socket.get(), generic(address), sizeof address) == 0 ? std::move(socket) : Fd();
}

sockaddr_in local_address(const Fd& socket) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    ::getsockname(socket.get(), generic(address), &size);
    return address;
}

std::optional<int> try_port(int port, std::string_view protocol) {
    const Fd socket = bind_loopback(port, protocol);
    return socket ? std::optional<int>(ntohs(local_address(socket).sin_port)) : std::nullopt;
}

sockaddr_un unix_address(const fs::path& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.string().copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

Fd connect_unix(const fs::path& path, int patience_seconds) {
    Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Going through the folder's descriptor keeps the address under the 108-byte limit.
    const Fd folder(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
    sockaddr_un address = unix_address(fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string()));
    const timeval limit{.tv_sec = patience_seconds};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    return ::connect(socket.get(), generic(address), sizeof address) == 0 ? std::move(socket) : Fd();
}

}  // namespace kci
