#include "uplink/user_network.hpp"

#include <arpa/inet.h>
#include <libslirp.h>

#include "base/error.hpp"
#include "model/addressing.hpp"
#include "system/sockets.hpp"
#include "system/waiting.hpp"

// Later releases prefer calls that Debian 12's lacks.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace kci {
namespace {

constexpr std::array<std::pair<int, int>, 5> poll_events{{{SLIRP_POLL_IN, POLLIN},
                                                          {SLIRP_POLL_OUT, POLLOUT},
                                                          {SLIRP_POLL_PRI, POLLPRI},
                                                          {SLIRP_POLL_ERR, POLLERR},
                                                          {SLIRP_POLL_HUP, POLLHUP}}};

int watch(int descriptor, int wanted, void* list) {
    auto& watched = *static_cast<std::vector<pollfd>*>(list);
    int events = 0;
    for (const auto& [slirps, ours] : poll_events) events |= (wanted & slirps) != 0 ? ours : 0;
    watched.push_back({.fd = descriptor, .events = static_cast<short>(events)});
    return static_cast<int>(watched.size()) - 1;
}

int events_of(int index, void* list) {
    const int seen = static_cast<std::vector<pollfd>*>(list)->at(index).revents;
    int events = 0;
    for (const auto& [slirps, ours] : poll_events) events |= (seen & ours) != 0 ? slirps : 0;
    return events;
}

const SlirpCb callbacks{.send_packet = [](const void* frame, std::size_t size, void* sink) -> ssize_t {
                            (*static_cast<UserNetwork::FrameSink*>(sink))({static_cast<const char*>(frame), size});
                            return static_cast<ssize_t>(size);
                        },
                        .guest_error = [](const char*, void*) {},
                        .clock_get_ns = [](void*) -> std::int64_t { return Clock::now().time_since_epoch() / 1ns; },
                        // The only timer is for router advertisements, and a node's addresses are fixed.
                        .timer_new = [](SlirpTimerCb, void*, void* sink) { return sink; },
                        .timer_free = [](void*, void*) {},
                        .timer_mod = [](void*, std::int64_t, void*) {},
                        .register_poll_fd = [](int, void*) {},
                        .unregister_poll_fd = [](int, void*) {},
                        .notify = [](void*) {}};

Slirp* new_slirp(const UserNetwork::Addresses& addresses, UserNetwork::FrameSink& to_node) {
    SlirpConfig config{.version = 4, .in_enabled = true, .in6_enabled = true, .vprefix_len = 64, .disable_dhcp = true};
    ::inet_pton(AF_INET, addresses.gateway.c_str(), &config.vhost);
    ::inet_pton(AF_INET, addresses.resolver.c_str(), &config.vnameserver);
    ::inet_pton(AF_INET6, gateway_address(Family::ipv6).c_str(), &config.vhost6);
    ::inet_pton(AF_INET6, resolver_address(Family::ipv6).c_str(), &config.vnameserver6);
    config.vnetmask.s_addr = htonl(IN_CLASSC_NET);
    config.vnetwork.s_addr = config.vhost.s_addr & config.vnetmask.s_addr;
    std::copy_n(config.vhost6.s6_addr, config.vprefix_len / 8, config.vprefix_addr6.s6_addr);
    return ::slirp_new(&config, &callbacks, &to_node);
}

}  // namespace

UserNetwork::UserNetwork(Addresses addresses, FrameSink to_node)
    : addresses_(std::move(addresses)),
      to_node_(std::move(to_node)),
      slirp_(new_slirp(addresses_, to_node_), ::slirp_cleanup) {
    if (!slirp_) fail("cannot start libslirp {}", ::slirp_version_string());
}

void UserNetwork::take(std::string_view frame) {
    ::slirp_input(slirp_.get(), reinterpret_cast<const std::uint8_t*>(frame.data()), static_cast<int>(frame.size()));
}

void UserNetwork::lead(const fs::path& socket, int guest_port) {
    fs::remove(socket);
    sockaddr_un outer = unix_address(socket);
    sockaddr_in inner{.sin_family = AF_INET, .sin_port = htons(guest_port)};
    ::inet_pton(AF_INET, addresses_.node.c_str(), &inner.sin_addr);
    if (::slirp_add_hostxfwd(slirp_.get(), generic(outer), sizeof outer, generic(inner), sizeof inner, 0) != 0)
        fail_errno("listen on", socket);
}

void UserNetwork::offer(const fs::path& socket, const std::string& address, int port) {
    in_addr inner{};
    ::inet_pton(AF_INET, address.c_str(), &inner);
    if (::slirp_add_unix(slirp_.get(), socket.c_str(), &inner, port) != 0) fail("cannot offer {} to the node", address);
}

void UserNetwork::poll(std::vector<pollfd>& watched) {
    std::uint32_t milliseconds = 1000;
    ::slirp_pollfds_fill(slirp_.get(), &milliseconds, watch, &watched);
    const bool failed = ::poll(watched.data(), watched.size(), static_cast<int>(milliseconds)) < 0;
    ::slirp_pollfds_poll(slirp_.get(), failed ? 1 : 0, events_of, &watched);
}

}  // namespace kci
