#include <sys/socket.h>

#include "helpers.hpp"
#include "system/sockets.hpp"
#include "uplink/owner.hpp"
#include "uplink/reach.hpp"

using namespace kci;

namespace {

/// A packet from a node to `address`. As TCP it opens a connection, unless `flags` says otherwise.
bool may_reach(const Reach& reach, const std::string& address, int port, int protocol = IPPROTO_TCP, char flags = 2) {
    const std::string destination = address_bytes(address);
    std::string header(20, '\0');
    header[2] = static_cast<char>(port >> 8);
    header[3] = static_cast<char>(port);
    header[13] = flags;
    return reach.allows({.destination = destination, .protocol = protocol, .payload = header});
}

}  // namespace

TEST_CASE("no spelling of the host's loopback is within a node's reach") {
    const Reach online{.outside = true, .host_ports = {3128}};
    for (const char* address : {"10.0.2.2", "10.0.2.3", "10.0.2.4", "10.0.2.255", "127.0.0.1", "127.9.9.9", "0.0.0.0",
                                "255.255.255.255", "224.0.0.1", "fec0::2", "fec0::3", "fec0::9", "::1",
                                "::", "::ffff:127.0.0.1", "::ffff:10.0.2.2", "fe80::2", "ff02::1"}) {
        CAPTURE(address);
        CHECK_FALSE(may_reach(online, address, 6443));
        CHECK_FALSE(may_reach(online, address, 6443, IPPROTO_UDP));
    }
    CHECK_FALSE(may_reach(online, "10.0.2.2", 53, IPPROTO_UDP));
    CHECK_FALSE(may_reach(online, "127.0.0.1", 3128));
}

TEST_CASE("a node reaches the named ports, and the outside unless it is offline") {
    for (const bool online : {true, false}) {
        const Reach reach{online, {3128}};
        for (const int protocol : {IPPROTO_TCP, IPPROTO_UDP}) {
            CHECK(may_reach(reach, "10.0.2.2", 3128, protocol));
            CHECK(may_reach(reach, "fec0::2", 3128, protocol));
            CHECK(may_reach(reach, "10.0.2.3", 53, protocol) == online);
            CHECK(may_reach(reach, "192.0.2.1", 443, protocol) == online);
            CHECK(may_reach(reach, "2001:db8::1", 443, protocol) == online);
        }
        constexpr char syn_and_ack = 0x12;
        CHECK(may_reach(reach, "10.0.2.2", 50000, IPPROTO_TCP, syn_and_ack));
    }
}

TEST_CASE("a fragment cannot smuggle a connection to the host") {
    const std::string gateway = address_bytes("10.0.2.2"), header(8, '\1');
    Packet packet{.destination = gateway, .protocol = IPPROTO_TCP, .last_fragment = false, .payload = header};
    CHECK_FALSE(Reach().allows(packet));
    packet.last_fragment = true;
    packet.first_fragment = false;
    CHECK_FALSE(Reach().allows(packet));
}

TEST_CASE("a frame is read only if it is whole") {
    const std::string mac = mac_bytes("52:55:00:00:00:01"), from = address_bytes("10.0.2.15"),
                      to = address_bytes("10.0.2.2");
    const std::string frame = udp_frame({mac, from, 1}, {mac, to, 2}, "data");
    const Packet packet = Packet::of(frame).value();
    CHECK(std::tuple(packet.destination, packet.source_port(), packet.destination_port(), packet.udp_data()) ==
          std::tuple(to, 1, 2, "data"));
    for (std::size_t size = 0; size < frame.size(); ++size) CHECK_FALSE(Packet::of(frame.substr(0, size)));
}

TEST_CASE("a connection has a user only while its socket is open") {
    const Fd listener = bind_loopback(0, "tcp");
    Fd caller = bind_loopback(0, "tcp");
    sockaddr_in to = local_address(listener), from = local_address(caller);
    REQUIRE(::listen(listener.get(), 1) == 0);
    REQUIRE(::connect(caller.get(), generic(to), sizeof to) == 0);
    CHECK(user_behind("tcp", from, to) == ::geteuid());
    CHECK(user_behind("tcp", to, loopback_address(1)) == std::nullopt);  // only a listener is there
    caller = Fd();
    CHECK(user_behind("tcp", from, to) == std::nullopt);
}

TEST_CASE("subordinate IDs are the owner's by name or by number") {
    const char* ranges = "other:100000:65536\nme:165536:65536\n1000:300000:10\nbroken\n";
    for (const uid_t own : {165536, 231071, 300009}) CHECK(is_subordinate(own, 1000, "me", ranges));
    for (const uid_t foreign : {1001, 165535, 231072, 300010}) CHECK_FALSE(is_subordinate(foreign, 1000, "me", ranges));
}
