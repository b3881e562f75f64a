#include "kinds/nic/netlink.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <sys/socket.h>

#include "base/error.hpp"
#include "vfio/posix.hpp"

namespace kci::driver {
namespace {

/// Every part has a fixed size that needs no padding, so the message is one struct.
struct FunctionRequest {
    nlmsghdr header;
    ifinfomsg link;
    nlattr list, function, mac_header;
    ifla_vf_mac mac;
    nlattr vlan_header;
    ifla_vf_vlan vlan;
};

struct Acknowledgement {
    nlmsghdr header;
    nlmsgerr result;
};

}  // namespace

void configure_function(const std::string& card_interface, int function, const std::string& mac, int vlan) {
    constexpr std::uint16_t size = sizeof(FunctionRequest);
    const auto number = static_cast<std::uint32_t>(function);
    FunctionRequest request{{size, RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK},
                            {.ifi_index = static_cast<int>(::if_nametoindex(card_interface.c_str()))},
                            {size - offsetof(FunctionRequest, list), IFLA_VFINFO_LIST | NLA_F_NESTED},
                            {size - offsetof(FunctionRequest, function), IFLA_VF_INFO | NLA_F_NESTED},
                            {sizeof(nlattr) + sizeof(ifla_vf_mac), IFLA_VF_MAC},
                            {number},
                            {sizeof(nlattr) + sizeof(ifla_vf_vlan), IFLA_VF_VLAN},
                            {number, static_cast<std::uint32_t>(vlan)}};
    if (::ether_aton_r(mac.c_str(), reinterpret_cast<ether_addr*>(request.mac.mac)) == nullptr)
        fail("'{}' is not a MAC address", mac);

    const std::string action = fmt::format("cannot configure function {} of {}", function, card_interface);
    const Fd kernel(vfio::checked(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), action));
    Acknowledgement answer{};
    vfio::checked(::send(kernel.get(), &request, size, 0), action);
    vfio::checked(::recv(kernel.get(), &answer, sizeof(answer), 0), action);
    if (answer.result.error != 0) throw std::system_error(-answer.result.error, std::generic_category(), action);
}

}  // namespace kci::driver
