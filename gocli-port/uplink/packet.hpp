#pragma once

#include <optional>
#include <string>
#include <string_view>

/// As much of Ethernet, IP, TCP and UDP as it takes to judge a node's frames and to answer some of them.
namespace kci {

/// Its views point into the frame.
struct Packet {
    std::string_view frame;
    std::string_view source, destination;  // 4 or 16 bytes
    int protocol = 0;
    bool first_fragment = true, last_fragment = true;
    std::string_view payload;

    /// Nothing for a frame that is not IP, or is cut short.
    static std::optional<Packet> of(std::string_view frame);

    /// Both are 0 unless it begins with a header of TCP or UDP.
    [[nodiscard]] int source_port() const;
    [[nodiscard]] int destination_port() const;
    [[nodiscard]] bool opens_connection() const;
    [[nodiscard]] std::string_view udp_data() const;
};

bool is_arp(std::string_view frame);
/// The MAC address that sends a frame of ARP in the name of `address`. Empty for any other frame.
std::string_view claimant_of(std::string_view address, std::string_view frame);

/// The bytes of an IPv4 or IPv6 address, and those of a MAC address.
std::string address_bytes(const std::string& address);
std::string mac_bytes(const std::string& mac);

/// The frame with which a closed port answers a packet that opens a connection.
std::string refusal_of(const Packet& opening);

struct Endpoint {
    std::string_view mac, address;
    int port = 0;
};
std::string udp_frame(const Endpoint& from, const Endpoint& to, std::string_view data);

}  // namespace kci
