#include "network-policy/cidr.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "base/text.hpp"

namespace kci::driver::network_policy {
namespace {

using Octets = std::vector<std::uint8_t>;

/// Empty unless `text` is an address.
Octets octets_of(const std::string& text) {
    if (Octets octets(16); ::inet_pton(AF_INET6, text.c_str(), octets.data()) == 1) return octets;
    // Not inet_pton, which refuses leading zeros.
    Octets octets;
    for (const std::string& piece : split(text, '.')) {
        const auto number = to_integer(piece).value_or(-1);
        if (number < 0 || number > 255) return {};
        octets.push_back(static_cast<std::uint8_t>(number));
    }
    return octets.size() == 4 ? octets : Octets();
}

std::string address_text(const Octets& octets) {
    Strings groups;
    if (octets.size() == 4) {
        for (const int octet : octets) groups.push_back(std::to_string(octet));
        return join(groups, ".");
    }
    // Not inet_ntop, which ends some addresses in dotted form.
    for (std::size_t i = 0; i < octets.size(); i += 2) {
        groups.push_back(fmt::format("{:x}", octets[i] << 8 | octets[i + 1]));
    }
    return join(groups, ":");
}

}  // namespace

std::optional<Cidr> parse_cidr(const std::string& text) {
    const auto slash = text.find('/');
    Octets octets = octets_of(text.substr(0, slash));
    const auto bits = 8 * std::ssize(octets);
    const auto host_bits = slash == text.npos ? 0 : bits - to_integer(text.substr(slash + 1)).value_or(-1);
    if (octets.empty() || host_bits < 0 || host_bits > bits) return std::nullopt;

    for (int bit = 0; bit < host_bits; ++bit) octets[octets.size() - 1 - bit / 8] &= ~(1U << bit % 8);
    if (address_text(octets).starts_with("0:0:0:0:0:ffff:")) octets.erase(octets.begin(), octets.end() - 4);
    const std::string prefix = host_bits == 0 ? "" : fmt::format("/{}", 8 * std::ssize(octets) - host_bits);
    return Cidr{octets.size() == 4 ? "ip" : "ip6", address_text(octets) + prefix};
}

std::vector<Cidr> parse_cidrs(const Json& list) {
    std::vector<Cidr> cidrs;
    for (const Json& item : list) {
        if (const auto cidr = parse_cidr(scalar_text(item))) cidrs.push_back(*cidr);
    }
    return cidrs;
}

}  // namespace kci::driver::network_policy
