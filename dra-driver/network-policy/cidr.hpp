#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace kci::driver::network_policy {

/// A network, or one address.
struct Cidr {
    /// nft's word for it: "ip" or "ip6".
    std::string family;
    /// Written anew from the parsed bits, so it is safe in a ruleset.
    std::string text;
};

/// Takes what the API takes: host bits, leading zeros in IPv4, and IPv4 mapped into IPv6.
std::optional<Cidr> parse_cidr(const std::string& text);
/// Leaves out what does not parse.
std::vector<Cidr> parse_cidrs(const Json& list);

}  // namespace kci::driver::network_policy
