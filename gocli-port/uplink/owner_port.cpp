#include "uplink/owner_port.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "uplink/owner.hpp"

namespace kci {
namespace {

/// The end of one direction leaves the other open. A failure ends both.
void copy_until_end(const Fd& from, const Fd& to) {
    std::string buffer(64 * KiB, '\0');
    const auto failure = breakage_of([&] {
        while (const auto got = read_some(from.get(), buffer.data(), buffer.size(), "a connection"))
            write_all(to.get(), {buffer.data(), got}, "a connection");
    });
    ::shutdown(to.get(), failure ? SHUT_RDWR : SHUT_WR);
    if (failure) ::shutdown(from.get(), SHUT_RDWR);
}

void relay(const Fd& caller, const fs::path& target) {
    const Fd served = connect_unix(target);
    if (!served) return;
    // Without a thread to spare, only this connection is lost.
    breakage_of([&] {
        const std::jthread back([&] { copy_until_end(served, caller); });
        copy_until_end(caller, served);
    });
}

}  // namespace

OwnerPort::OwnerPort(int port, const std::string& protocol)
    : socket_(bind_loopback(port, protocol)), address_(local_address(socket_)) {
    if (!socket_ || (protocol == "tcp" && ::listen(socket_.get(), SOMAXCONN) != 0)) fail("port {} is in use", port);
    ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
}

void OwnerPort::relay_caller(const fs::path& target) const {
    sockaddr_in from{};
    socklen_t size = sizeof from;
    Fd caller(::accept4(socket_.get(), generic(from), &size, SOCK_CLOEXEC));
    if (!caller) return;
    if (!comes_from_owner("tcp", from, address_)) {
        const linger reset{.l_onoff = 1};
        ::setsockopt(caller.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        return;
    }
    const int on = 1;
    ::setsockopt(caller.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    breakage_of([&] { std::thread(relay, std::move(caller), target).detach(); });
}

std::optional<OwnerPort::Datagram> OwnerPort::receive() {
    std::string data(64 * KiB, '\0');
    sockaddr_in from{};
    socklen_t size = sizeof from;
    const ssize_t got = ::recvfrom(socket_.get(), data.data(), data.size(), 0, generic(from), &size);
    if (got < 0 || !comes_from_owner("udp", from, address_)) return std::nullopt;
    data.resize(got);
    callers_[ntohs(from.sin_port)] = {from, Clock::now() + 1min};
    return Datagram{ntohs(from.sin_port), std::move(data)};
}

bool OwnerPort::answer(int caller_port, std::string_view data) const {
    const auto caller = callers_.find(caller_port);
    if (caller == callers_.end() || Clock::now() > caller->second.forgotten) return false;
    sockaddr_in to = caller->second.address;
    // The port may have passed to another user since.
    return comes_from_owner("udp", to, address_) &&
           ::sendto(socket_.get(), data.data(), data.size(), 0, generic(to), sizeof to) >= 0;
}

}  // namespace kci
