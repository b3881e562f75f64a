#include "uplink/packet.hpp"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <cstring>

namespace kci {
namespace {

template <typename Header>
std::optional<Header> header_of(std::string_view bytes) {
    Header header{};
    if (bytes.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

template <typename Header>
std::string bytes_of(const Header& header) {
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

int type_of(std::string_view frame) {
    return ntohs(header_of<ether_header>(frame).value_or(ether_header()).ether_type);
}

/// Of an even number of bytes.
std::uint16_t internet_checksum(std::string_view bytes) {
    std::uint32_t sum = 0;
    for (; !bytes.empty(); bytes.remove_prefix(2)) sum += header_of<std::uint16_t>(bytes).value_or(0);
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    return ~sum;
}

std::string ip_frame(const Endpoint& from, const Endpoint& to, std::uint8_t protocol, const std::string& payload) {
    constexpr std::uint8_t hops = 64;
    std::string frame = std::string(to.mac).append(from.mac);
    if (to.address.size() == sizeof(in6_addr)) {
        ip6_hdr header{};
        header.ip6_vfc = 6 << 4;
        header.ip6_plen = htons(payload.size());
        header.ip6_nxt = protocol;
        header.ip6_hlim = hops;
        header.ip6_src = header_of<in6_addr>(from.address).value();
        header.ip6_dst = header_of<in6_addr>(to.address).value();
        return frame + bytes_of(htons(ETHERTYPE_IPV6)) + bytes_of(header) + payload;
    }
    iphdr header{.ihl = sizeof(iphdr) / 4,
                 .version = 4,
                 .tot_len = htons(sizeof(iphdr) + payload.size()),
                 .ttl = hops,
                 .protocol = protocol,
                 .saddr = header_of<in_addr_t>(from.address).value(),
                 .daddr = header_of<in_addr_t>(to.address).value()};
    header.check = internet_checksum(bytes_of(header));
    return frame + bytes_of(htons(ETHERTYPE_IP)) + bytes_of(header) + payload;
}

/// TCP has its ports in the same place.
udphdr ports_in(const Packet& packet) {
    const bool has_ports = packet.first_fragment && (packet.protocol == IPPROTO_TCP || packet.protocol == IPPROTO_UDP);
    return header_of<udphdr>(has_ports ? packet.payload : "").value_or(udphdr());
}

}  // namespace

std::optional<Packet> Packet::of(std::string_view frame) {
    const std::string_view ip = frame.substr(std::min(frame.size(), sizeof(ether_header)));
    if (const auto header = header_of<iphdr>(ip); header && type_of(frame) == ETHERTYPE_IP) {
        const std::size_t start = header->ihl * std::size_t{4}, end = ntohs(header->tot_len);
        if (start < sizeof(iphdr) || start > end || end > ip.size()) return std::nullopt;
        return Packet{frame,
                      ip.substr(offsetof(iphdr, saddr), sizeof(in_addr)),
                      ip.substr(offsetof(iphdr, daddr), sizeof(in_addr)),
                      header->protocol,
                      (ntohs(header->frag_off) & IP_OFFMASK) == 0,
                      (ntohs(header->frag_off) & IP_MF) == 0,
                      ip.substr(start, end - start)};
    }
    const auto header = header_of<ip6_hdr>(ip);
    if (!header || type_of(frame) != ETHERTYPE_IPV6) return std::nullopt;
    return Packet{.frame = frame,
                  .source = ip.substr(offsetof(ip6_hdr, ip6_src), sizeof(in6_addr)),
                  .destination = ip.substr(offsetof(ip6_hdr, ip6_dst), sizeof(in6_addr)),
                  .protocol = header->ip6_nxt,
                  .payload = ip.substr(sizeof(ip6_hdr), ntohs(header->ip6_plen))};
}

int Packet::source_port() const { return ntohs(ports_in(*this).uh_sport); }
int Packet::destination_port() const { return ntohs(ports_in(*this).uh_dport); }

bool Packet::opens_connection() const {
    const auto header = header_of<tcphdr>(payload);
    return protocol == IPPROTO_TCP && first_fragment && header && (header->th_flags & (TH_SYN | TH_ACK)) == TH_SYN;
}

std::string_view Packet::udp_data() const { return payload.substr(std::min(payload.size(), sizeof(udphdr))); }

bool is_arp(std::string_view frame) { return type_of(frame) == ETHERTYPE_ARP; }

std::string_view claimant_of(std::string_view address, std::string_view frame) {
    constexpr std::size_t sender = 22, mac_size = 6;
    const bool names_it =
        is_arp(frame) && frame.size() > sender + mac_size && frame.substr(sender + mac_size).starts_with(address);
    return names_it ? frame.substr(sender, mac_size) : std::string_view();
}

std::string address_bytes(const std::string& address) {
    const bool ipv6 = address.find(':') != address.npos;
    std::string bytes(ipv6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
    ::inet_pton(ipv6 ? AF_INET6 : AF_INET, address.c_str(), bytes.data());
    return bytes;
}

std::string mac_bytes(const std::string& mac) {
    ether_addr bytes{};
    ::ether_aton_r(mac.c_str(), &bytes);
    return bytes_of(bytes);
}

std::string refusal_of(const Packet& opening) {
    const tcphdr asked = header_of<tcphdr>(opening.payload).value();
    tcphdr reset{};
    reset.th_sport = asked.th_dport;
    reset.th_dport = asked.th_sport;
    reset.th_ack = htonl(ntohl(asked.th_seq) + 1);
    reset.th_off = sizeof reset / 4;
    reset.th_flags = TH_RST | TH_ACK;
    reset.th_sum = internet_checksum(std::string(opening.source).append(opening.destination) +
                                     bytes_of(htons(IPPROTO_TCP)) + bytes_of(htons(sizeof reset)) + bytes_of(reset));
    return ip_frame({opening.frame.substr(0, ETH_ALEN), opening.destination},
                    {opening.frame.substr(ETH_ALEN, ETH_ALEN), opening.source}, IPPROTO_TCP, bytes_of(reset));
}

std::string udp_frame(const Endpoint& from, const Endpoint& to, std::string_view data) {
    udphdr header{};  // IPv4 needs no checksum here
    header.uh_sport = htons(from.port);
    header.uh_dport = htons(to.port);
    header.uh_ulen = htons(sizeof header + data.size());
    return ip_frame(from, to, IPPROTO_UDP, bytes_of(header).append(data));
}

}  // namespace kci
