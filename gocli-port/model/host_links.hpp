#pragma once

#include <string>

/// What a cluster has of the host's, beside the ports that every cluster has.
namespace kci {

inline constexpr std::size_t max_mounts = 32, max_extra_ports = 128;

/// As in templates/addons/nfs/.
inline constexpr const char* nfs_export_folder = "/var/lib/kci/nfs";

/// A folder of the host that every node mounts.
struct Mount {
    std::string host, node;
    bool read_only = false;
    std::string id;  // random, since whoever knows it can ask the uplink for the files

    [[nodiscard]] bool is_nfs_export() const { return node == nfs_export_folder; }
    [[nodiscard]] std::string text() const { return host + ":" + node + (read_only ? ":ro" : ""); }
};

/// Where a node finds its uplink's file server.
inline constexpr const char* folder_server_address = "10.0.2.4";
inline constexpr int folder_server_port = 2049;

/// At this port of that address, a node gives a random token and gets the files that kci has left for it.
inline constexpr int outbox_port = 2050;
inline constexpr std::size_t outbox_token_digits = 32;
inline std::string outbox_folder(const std::string& token) { return "outbox-" + token; }

/// A forwarded port of the control plane's node. The host's number is kept under `name`, like the others'.
struct ExtraPort {
    std::string name;
    int guest_port = 0;
    std::string protocol = "tcp";
    std::string service;  // HOST:PORT in the cluster's DNS, to which the node relays; or empty
};

}  // namespace kci
