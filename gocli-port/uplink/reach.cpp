#include "uplink/reach.hpp"

#include <netinet/in.h>

#include "model/addressing.hpp"
#include "model/host_links.hpp"

namespace kci {
namespace {

bool is_one_of(std::string_view address, std::string (*own)(Family)) {
    return address == address_bytes(own(address.size() == sizeof(in6_addr) ? Family::ipv6 : Family::ipv4));
}

/// The rest leads to the host's loopback, through libslirp or through the host's kernel: the uplink's own network,
/// 0.0.0.0/8, 127.0.0.0/8, their forms in IPv6, and broadcasts.
bool is_outside(std::string_view address) {
    const auto first = static_cast<unsigned char>(address.front());
    if (address.size() == sizeof(in6_addr))
        return !address.starts_with(std::string(10, '\0')) && first != 0xfe && first != 0xff;
    return first != 0 && first != 127 && first < 224 &&
           !address.starts_with(address_bytes(gateway_address(Family::ipv4)).substr(0, 3));
}

}  // namespace

bool Reach::allows(const Packet& packet) const {
    constexpr int dns_port = 53;
    if (is_outside(packet.destination)) return outside;
    const bool to_gateway = is_one_of(packet.destination, gateway_address);
    // libslirp answers these itself. Neighbours are sought at a multicast address.
    if (packet.protocol == IPPROTO_ICMPV6) return to_gateway || packet.destination.front() == '\xff';
    if (packet.protocol == IPPROTO_ICMP) return to_gateway;

    const int port = packet.destination_port();
    const bool to_resolver = outside && is_one_of(packet.destination, resolver_address);
    const bool open = to_gateway ? includes(host_ports, port) : to_resolver && port == dns_port;
    // A datagram's later fragments are of no use without the first, which has the port.
    if (packet.protocol == IPPROTO_UDP) return packet.first_fragment ? open : to_gateway || to_resolver;
    // Those of TCP could change the flags that were judged.
    if (packet.protocol != IPPROTO_TCP || !packet.first_fragment || !packet.last_fragment) return false;
    if (packet.destination == address_bytes(folder_server_address)) return includes(own_ports, port);
    // The forwarded ports' connections come from the gateway.
    return open || (to_gateway && !packet.opens_connection());
}

bool answers_forwarded_port(const Packet& packet, std::string_view gateway) {
    return packet.protocol == IPPROTO_TCP && packet.first_fragment && packet.last_fragment &&
           packet.destination == gateway && !packet.opens_connection();
}

}  // namespace kci
