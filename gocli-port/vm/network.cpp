#include "vm/network.hpp"

#include "model/addressing.hpp"
#include "model/ports.hpp"
#include "system/loopback.hpp"
#include "vm/qemu_command.hpp"

namespace kci {
namespace {

bool forward(Monitor& monitor, const PortSpec& port, int host_port) {
    // QEMU would share a UDP port with its holder rather than fail.
    if (host_port != 0 && !try_port(host_port, port.protocol)) return false;
    return monitor
        .human(
            fmt::format("hostfwd_add uplink {}:127.0.0.1:{}-10.0.2.15:{}", port.protocol, host_port, port.guest_port))
        .empty();
}

/// Rows of `info usernet` read: TCP[HOST_FORWARD] fd host-address host-port guest-address guest-port ...
std::map<int, int> host_ports_by_guest_port(Monitor& monitor) {
    std::map<int, int> ports;
    for (const auto& row : split(monitor.human("info usernet"), '\n')) {
        const Strings cells = split(row, ' ');
        if (cells.size() >= 6 && cells[0].ends_with("[HOST_FORWARD]")) ports[std::stoi(cells[5])] = std::stoi(cells[3]);
    }
    return ports;
}

}  // namespace

void add_netdev(Monitor& monitor, const std::string& id, Json netdev) {
    netdev["id"] = id;
    try {
        monitor.execute("netdev_add", netdev);
    } catch (const QmpRefusal& refusal) {
        if (!contains(refusal.what(), "Duplicate ID")) throw;
    }
}

void connect_to_hub(const Vm& hub, const std::vector<int>& nodes, const Machine& machine, const Deadline& deadline) {
    const auto monitor = hub.monitor(deadline);
    const auto add = [&](const std::string& id, const Json& netdev) { add_netdev(*monitor, id, netdev); };
    for (const int segment : machine.segments()) {
        // A port that leads nowhere takes a lone node's frames. Without it they queue, and block that node for good.
        add(fmt::format("sink{}", segment), {{"type", "hubport"}, {"hubid", segment}});
        for (const int node : nodes) {
            const std::string id = fmt::format("{}-eth{}", node_name(node), segment),
                              socket = hub_socket(node, segment);
            add(id, {{"type", "stream"}, {"server", true}, {"addr", {{"type", "unix"}, {"path", socket}}}});
            deadline.until({"the hub's socket " + socket, {}, 5ms},
                           [&] { return fs::exists(hub.folder().parent_path() / socket); });
            add(id + "-port", {{"type", "hubport"}, {"hubid", segment}, {"netdev", id}});
        }
    }
}

HostPorts forward_ports(Monitor& monitor, int node, const HostPorts& fixed, const HostPorts& before,
                        const Deadline& deadline) {
    for (const auto& port : ports_of(node)) {
        const std::string name(port.name);
        if (node == 1 && fixed.contains(name)) {
            if (!forward(monitor, port, fixed.at(name)))
                fail("port {} is in use. Free it, or make the cluster with another {}.", fixed.at(name), port.setting);
        } else if (!before.contains(name) || !forward(monitor, port, before.at(name))) {
            // With port 0 the kernel chooses as QEMU binds, so nobody can take the port in between.
            deadline.until({"a free port for " + name}, [&] { return forward(monitor, port, 0); });
        }
    }
    const auto bound = host_ports_by_guest_port(monitor);
    HostPorts ports;
    for (const auto& port : ports_of(node)) ports[std::string(port.name)] = bound.at(port.guest_port);
    return ports;
}

}  // namespace kci
