#include "plan/node_files.hpp"

#include <fmt/format.h>

#include "model/addressing.hpp"
#include "plan/kubeadm.hpp"
#include "settings/table.hpp"

namespace kci {
namespace {

/// Hosts and routes cover every possible node, so adding one changes nothing on the others.
std::string hosts(const GuestSpec& guest) {
    const Family primary = cluster_families(guest.single_stack).front();
    std::string text = fmt::format("127.0.0.1 localhost\n::1 localhost\n{} registry\n", registry_address(primary));
    for (int node = 1; node <= max_nodes; ++node)
        text += fmt::format("{} {}\n", node_address(node, primary), node_name(node));
    if (guest.control_planes > 1) text += fmt::format("{} {}\n", guest.api_address(), guest.api_host());
    return text;
}

/// Input for `ip -batch`. kci-network has named each NIC after its MAC address.
std::string link_commands(const GuestSpec& guest, int node) {
    Strings lines{"link set lo up"};
    const auto name = [&](std::string mac, const std::string& nic) {
        std::erase(mac, ':');
        append(lines, {fmt::format("link set m{} name {}", mac, nic), fmt::format("link set {} up", nic)});
    };
    name(uplink_mac(node), "uplink0");
    for (int segment = 0; segment <= guest.machine.secondary_nics; ++segment) {
        name(nic_mac(node, segment, guest.machine.secondary_nics), fmt::format("eth{}", segment));
        if (segment == 0 || !guest.secondary_bridges) continue;
        append(lines, {fmt::format("link add br{} up type bridge", segment),
                       fmt::format("link set eth{0} master br{0}", segment)});
    }
    append(lines, {fmt::format("address add {}/24 dev uplink0", uplink_address(Family::ipv4)),
                   "route add default via " + gateway_address(Family::ipv4),
                   fmt::format("address add {}/64 dev uplink0 nodad", uplink_address(Family::ipv6)),
                   "route add default via " + gateway_address(Family::ipv6),
                   fmt::format("address add {}/24 dev eth0", node_address(node, Family::ipv4)),
                   fmt::format("address add {}/64 dev eth0 nodad", node_address(node, Family::ipv6))});
    if (node == 1) {
        // With no preferred lifetime the address is never chosen as a source.
        append(lines,
               {fmt::format("address add {}/24 dev eth0", registry_address(Family::ipv4)),
                fmt::format("address add {}/64 dev eth0 nodad preferred_lft 0", registry_address(Family::ipv6))});
    }
    for (const Family family : cluster_families(guest.single_stack)) {
        lines.push_back(fmt::format("route add {} dev eth0", service_range(family)));
        for (int other = 1; other <= max_nodes; ++other) {
            if (other != node)
                lines.push_back(
                    fmt::format("route add {} via {}", node_pod_range(other, family), node_address(other, family)));
        }
    }
    return join(lines, "\n") + "\n";
}

std::string cni_configuration(const GuestSpec& guest, int node) {
    Json ranges;
    for (const Family family : cluster_families(guest.single_stack))
        ranges.push_back(Json::array({{{"subnet", node_pod_range(node, family)}}}));
    return pretty(render_template("cni.yaml", {{"ranges", ranges}}).front());
}

}  // namespace

FileTree network_files(const GuestSpec& guest, int node) {
    return {{"/etc/hostname", node_name(node) + "\n"},
            {"/etc/hosts", hosts(guest)},
            // Offline, a lookup must fail at once rather than time out.
            {"/etc/resolv.conf",
             fmt::format("nameserver {}\n", guest.machine.offline ? "127.0.0.1" : resolver_address(Family::ipv4))},
            {"/etc/kci/links", link_commands(guest, node)},
            {"/etc/cni/net.d/10-kci.conflist", cni_configuration(guest, node)}};
}

NodeFiles::NodeFiles(const GuestSpec& guest, int node, const Json& image_variables)
    : by_path(guest.role(node).files.begin(), guest.role(node).files.end()), own_(network_files(guest, node)) {
    if (node == 1) own_[kubeadm_config_path] = to_yaml_documents(init_configuration(guest, node, image_variables));
    by_path.insert(own_.begin(), own_.end());
}

}  // namespace kci
