#include "kinds/nic/parameters.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/ether.h>

#include "base/text.hpp"

namespace kci::driver {
namespace {

bool is_unicast_mac(const std::string& text) {
    ether_addr mac{};
    return text.size() == 17 && text != "00:00:00:00:00:00" && ::ether_aton_r(text.c_str(), &mac) != nullptr &&
           mac.ether_addr_octet[0] % 2 == 0;
}

bool is_interface_name(const std::string& text) {
    return !text.empty() && text.size() < IFNAMSIZ && text != "eth0" && text != "lo" &&
           lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == text.npos;
}

/// The API takes only this form. Empty if the text is no address with a prefix.
std::string canonical_address(const std::string& text) {
    const auto slash = text.find('/');
    const int family = contains(text, ":") ? AF_INET6 : AF_INET;
    const auto prefix = slash == text.npos ? std::nullopt : to_integer(text.substr(slash + 1));
    in6_addr parsed{};
    std::array<char, INET6_ADDRSTRLEN> printed{};
    if (!prefix || *prefix < 0 || *prefix > (family == AF_INET6 ? 128 : 32) ||
        ::inet_pton(family, text.substr(0, slash).c_str(), &parsed) != 1)
        return {};
    return fmt::format("{}/{}", ::inet_ntop(family, &parsed, printed.data(), printed.size()), *prefix);
}

}  // namespace

void check_nic_parameter(const std::string& field, const Json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    const std::map<std::string, std::pair<bool, const char*>> rules{
        {"handover", {text == "vfio" || text == "interface", "vfio or interface"}},
        {"mac", {is_unicast_mac(text), "a unicast address such as 02:00:00:00:00:01"}},
        {"vlan", {value.is_number_integer() && value >= 0 && value <= 4094, "a number from 0 to 4094"}},
        {"name", {is_interface_name(text), "up to 15 letters, digits and -_, other than eth0 and lo"}},
        {"address", {!canonical_address(text).empty(), "an IP address with its prefix, such as 192.0.2.1/24"}}};
    if (!rules.contains(field))
        fail<std::invalid_argument>("unknown field '{}'; the fields are handover, mac, vlan, name and address", field);
    if (const auto& [holds, wanted] = rules.at(field); !holds)
        fail<std::invalid_argument>("{} must be {}, not {}", field, wanted, value.dump());
}

NicParameters::NicParameters(const ClaimedDevice& claimed)
    : as_interface(text_at(claimed.parameters, "/handover") == "interface"),
      name(claimed.parameters.contains("name") ? text_at(claimed.parameters, "/name") : claimed.name),
      mac(lower(text_at(claimed.parameters, "/mac"))),
      address(canonical_address(text_at(claimed.parameters, "/address"))),
      vlan(claimed.parameters.contains("vlan") ? claimed.parameters.at("vlan").get<int>() : 0) {}

}  // namespace kci::driver
