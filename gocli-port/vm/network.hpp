#pragma once

#include <map>

#include "model/machine.hpp"
#include "vm/vm.hpp"

namespace kci {

/// Does nothing if QEMU has one with this id.
void add_netdev(Monitor& monitor, const std::string& id, Json netdev);

/// Gives each node its sockets on the running hub, unless it has them.
void connect_to_hub(const Vm& hub, const std::vector<int>& nodes, const Machine& machine, const Deadline& deadline);

/// Ports on the host's loopback, by name.
using HostPorts = std::map<std::string, int>;

/// Forwards a node's ports, and returns them. One that the node had `before` is kept where it is free.
HostPorts forward_ports(Monitor& monitor, int node, const HostPorts& fixed, const HostPorts& before,
                        const Deadline& deadline);

}  // namespace kci
