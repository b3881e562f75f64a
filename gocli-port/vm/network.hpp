#pragma once

#include <map>

#include "model/host_links.hpp"
#include "model/machine.hpp"
#include "model/ports.hpp"
#include "vm/vm.hpp"

namespace kci {

/// Gives each node its sockets on the running hub, unless it has them.
void connect_to_hub(const Vm& hub, const std::vector<int>& nodes, const Machine& machine, const Deadline& deadline);

/// Starts it if it does not run. Its ports lead to the address that several control planes share.
std::unique_ptr<Monitor> uplink_of_hub(Vm& hub, const Deadline& deadline);
/// Passes or drops all frames between a node and the others. The node's cards notice nothing.
void set_hub_links(const Vm& hub, int node, const Machine& machine, bool connected, const Deadline& deadline);

/// Ports on the host's loopback, by name.
using HostPorts = std::map<std::string, int>;

/// Forwards a port for the cluster's owner alone, unless one of that name is forwarded already. `host_port` 0 asks for
/// any. Returns the host's port, or nothing if it is taken.
std::optional<int> forward_port(Monitor& uplink, const PortSpec& port, int host_port);
/// All ports of a node. One that it had `before` is kept where it is free. Another uplink may serve the API's.
HostPorts forward_ports(Monitor& uplink, int node, const HostPorts& fixed, const HostPorts& before,
                        const std::vector<ExtraPort>& extra = {}, Monitor* for_api = nullptr);

/// Lets the node reach these ports of the host's loopback and no others, and the outside unless it is offline.
void set_reach(Monitor& uplink, const Machine& machine, const std::vector<int>& host_ports);
/// Lets the node reach these folders of the host and no others.
void share_folders(Monitor& uplink, const std::vector<Mount>& mounts);

}  // namespace kci
