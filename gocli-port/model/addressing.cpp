#include "model/addressing.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include "base/url.hpp"

namespace kci {

std::string node_name(int node) { return fmt::format("node{:02}", node); }

std::optional<int> node_number(std::string_view name) {
    const auto number = name.starts_with("node") && name.size() <= 6 ? to_integer(name.substr(4)) : std::nullopt;
    return number && *number > 0 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::vector<Family> cluster_families(bool single_stack) {
    return single_stack ? std::vector{Family::ipv6} : std::vector{Family::ipv4, Family::ipv6};
}

std::string node_address(int node, Family family) {
    return fmt::format("{}{}", family == Family::ipv4 ? "192.168.66." : "fd00::", 100 + node);
}

std::string node_pod_range(int node, Family family) {
    return family == Family::ipv4 ? fmt::format("10.244.{}.0/24", node) : fmt::format("fd10:244:0:{:x}::/64", node);
}

std::string pod_range(Family family) { return family == Family::ipv4 ? "10.244.0.0/16" : "fd10:244::/56"; }

std::string service_range(Family family) { return family == Family::ipv4 ? "10.96.0.0/12" : "fd10:96::/108"; }

std::string dns_address(Family family) { return family == Family::ipv4 ? "10.96.0.10" : "fd10:96::a"; }

std::string registry_address(Family family) { return family == Family::ipv4 ? "192.168.66.2" : "fd00::1"; }

std::string shared_api_address(Family family) { return node_address(0, family); }
std::string uplink_address(Family family) { return family == Family::ipv4 ? "10.0.2.15" : "fec0::15"; }
std::string gateway_address(Family family) { return family == Family::ipv4 ? "10.0.2.2" : "fec0::2"; }
std::string resolver_address(Family family) { return family == Family::ipv4 ? "10.0.2.3" : "fec0::3"; }

std::string nic_mac(int node, int segment, int secondary_nics) {
    if (segment == 0) return fmt::format("52:55:00:d1:55:{:02}", node);
    return fmt::format("52:55:00:d1:56:{:02x}", (node - 1) * secondary_nics + segment - 1);
}

std::string url_for_nodes(const std::string& url) {
    const Url parts = Url::of(url);
    const bool ipv6 = parts.host == "[::1]";
    in_addr ipv4{};
    if (!ipv6 && lower(parts.host) != "localhost" &&
        !(::inet_pton(AF_INET, parts.host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET))
        return url;
    return parts.with_host(ipv6 ? "[" + gateway_address(Family::ipv6) + "]" : gateway_address(Family::ipv4));
}

std::optional<int> host_port_in(const std::string& url) {
    const Url parts = Url::of(url_for_nodes(url));
    if (parts.host != gateway_address(Family::ipv4) && parts.host != "[" + gateway_address(Family::ipv6) + "]")
        return std::nullopt;
    return parts.port;
}

std::string uplink_mac(int node) { return fmt::format("52:55:00:d1:58:{:02}", node); }

}  // namespace kci
