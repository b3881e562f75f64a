#pragma once

#include "base/json.hpp"

/// The two lists that link a cluster with the host. Each is null if the text is not one, and has its entries in one
/// spelling otherwise.
namespace kci {

/// HOST:NODE or HOST:NODE:ro, with both paths absolute.
Json parse_mounts(const std::string& text);
/// PORT or HOSTPORT:PORT, either with /udp or without.
Json parse_port_mappings(const std::string& text);

struct MountWish {
    std::string host, node;
    bool read_only = false;
};
/// The host's path may hold colons. `node` is empty if the text has no second path.
MountWish split_mount(std::string text);

}  // namespace kci
