#pragma once

#include <span>
#include <string>
#include <string_view>

namespace kci {

/// A port of node01 that is forwarded from the host's loopback. The other nodes have only `ssh`.
struct PortSpec {
    std::string_view name;
    int guest_port;            // 0 for a port that QEMU itself serves
    std::string_view setting;  // fixes the host port
    std::string_view protocol = "tcp";
};

inline constexpr PortSpec port_table[] = {
    {"ssh", 22, "--ssh-port"},
    {"k8s", 6443, "--k8s-port"},
    {"registry", 5000, "--registry-port"},
    {"http", 80, "--http-port"},
    {"https", 443, "--https-port"},
    {"ocp", 8443, "--ocp-port"},
    {"prometheus", 30007, "--prometheus-port"},
    {"grafana", 30008, "--grafana-port"},
    {"uploadproxy", 31001},
    {"uploadproxy-lowerband", 30085},
    {"dns", 31111, "KUBEVIRT_DNS_HOST_PORT", "udp"},
};

inline constexpr const PortSpec& api_port = port_table[1];
inline constexpr PortSpec display_port{"vnc", 0, "--vnc-port"};

/// In a node's folder: the socket on which QEMU exchanges frames with the node's uplink, the one on which the uplink
/// takes orders, and the one to which it relays a port's connections.
inline constexpr const char *uplink_frame_socket = "frames.sock", *uplink_control_socket = "uplink.sock";
inline std::string port_socket(std::string_view name) { return "port-" + std::string(name) + ".sock"; }
inline const std::string hub_name = "hub";
/// The hidden command that runs an uplink.
inline constexpr const char* uplink_command = "serve-uplink";

inline std::span<const PortSpec> ports_of(int node) {
    return std::span(port_table).first(node == 1 ? std::size(port_table) : 1);
}

}  // namespace kci
