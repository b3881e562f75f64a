#include "vm/network.hpp"

#include "model/addressing.hpp"
#include "qemu/qemu_command.hpp"

namespace kci {

namespace {

std::string hub_link(int node, int segment) { return fmt::format("{}-eth{}", node_name(node), segment); }

void add_hub_socket(const Vm& hub, Monitor& monitor, const std::string& id, int segment, const std::string& socket,
                    const Deadline& deadline) {
    monitor.add_netdev(id, {{"type", "stream"}, {"server", true}, {"addr", {{"type", "unix"}, {"path", socket}}}});
    deadline.until({"the hub's socket " + socket, {}, 5ms},
                   [&] { return fs::exists(hub.folder().parent_path() / socket); });
    monitor.add_netdev(id + "-port", {{"type", "hubport"}, {"hubid", segment}, {"netdev", id}});
}

}  // namespace

void connect_to_hub(const Vm& hub, const std::vector<int>& nodes, const Machine& machine, const Deadline& deadline) {
    const auto monitor = hub.monitor(deadline);
    for (const int segment : machine.segments()) {
        // A port that leads nowhere takes a lone node's frames. Without it they queue, and block that node for good.
        monitor->add_netdev(fmt::format("sink{}", segment), {{"type", "hubport"}, {"hubid", segment}});
        for (const int node : nodes)
            add_hub_socket(hub, *monitor, hub_link(node, segment), segment, hub_socket(node, segment), deadline);
    }
}

std::unique_ptr<Monitor> uplink_of_hub(Vm& hub, const Deadline& deadline) {
    add_hub_socket(hub, *hub.monitor(deadline), "uplink", 0, hub_name + "/" + uplink_frame_socket, deadline);
    return hub.uplink(deadline);
}

void set_hub_links(const Vm& hub, int node, const Machine& machine, bool connected, const Deadline& deadline) {
    const auto monitor = hub.monitor(deadline);
    for (const int segment : machine.segments())
        monitor->execute("set_link", {{"name", hub_link(node, segment)}, {"up", connected}});
}

std::optional<int> forward_port(Monitor& uplink, const PortSpec& port, int host_port) {
    try {
        return uplink.execute("forward", {{"name", port.name},
                                          {"protocol", port.protocol},
                                          {"guest_port", port.guest_port},
                                          {"host_port", host_port}});
    } catch (const QmpRefusal&) {
        if (host_port == 0) throw;
        return std::nullopt;
    }
}

HostPorts forward_ports(Monitor& uplink, int node, const HostPorts& fixed, const HostPorts& before,
                        const std::vector<ExtraPort>& extra, Monitor* for_api) {
    const auto uplink_for = [&](const PortSpec& port) -> Monitor& {
        return for_api != nullptr && port.name == api_port.name ? *for_api : uplink;
    };
    std::vector<PortSpec> wanted(ports_of(node).begin(), ports_of(node).end());
    if (node == 1 && fixed.contains("vnc")) wanted.push_back(display_port);
    for (const auto& port : extra) {
        if (node == 1) wanted.push_back({port.name, port.guest_port, "KUBEVIRTCI_PORTS", port.protocol});
    }
    HostPorts ports;
    // The known numbers come first, so that no new choice takes one of them.
    for (const auto& port : wanted) {
        const std::string name(port.name);
        const bool is_fixed = node == 1 && fixed.contains(name);
        if (!is_fixed && !before.contains(name)) continue;
        if (const auto bound = forward_port(uplink_for(port), port, (is_fixed ? fixed : before).at(name))) {
            ports[name] = *bound;
        } else if (is_fixed) {
            fail("port {} is in use. Free it, or make the cluster with another {}.", fixed.at(name), port.setting);
        }
    }
    for (const auto& port : wanted) {
        if (const std::string name(port.name); !ports.contains(name))
            ports[name] = forward_port(uplink_for(port), port, 0).value();
    }
    return ports;
}

void set_reach(Monitor& uplink, const Machine& machine, const std::vector<int>& host_ports) {
    uplink.execute("allow", {{"outside", !machine.offline}, {"host_ports", host_ports}});
}

void share_folders(Monitor& uplink, const std::vector<Mount>& mounts) {
    Json wishes = Json::array();
    for (const auto& mount : mounts)
        wishes.push_back(
            {{"id", mount.id}, {"host", mount.host}, {"node", mount.node}, {"read_only", mount.read_only}});
    uplink.execute("share", {{"mounts", wishes}});
}

}  // namespace kci
