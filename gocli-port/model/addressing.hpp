#pragma once

#include <optional>

#include "base/text.hpp"

/// Names and addresses of nodes, which count from 1. They are kubevirtci's.
namespace kci {

enum class Family { ipv4, ipv6 };

std::string node_name(int node);
/// Accepts node02 and node2.
std::optional<int> node_number(std::string_view name);

/// The families that Kubernetes uses, the primary one first.
std::vector<Family> cluster_families(bool single_stack);
/// One value for each family, separated by commas, as Kubernetes' flags take them.
template <typename Value>
std::string per_family(bool single_stack, const Value& value) {
    Strings values;
    for (const Family family : cluster_families(single_stack)) values.push_back(value(family));
    return join(values, ",");
}

std::string node_address(int node, Family family);
std::string node_pod_range(int node, Family family);
std::string pod_range(Family family);
std::string service_range(Family family);
std::string dns_address(Family family);
/// A second address of node01, for which `registry` stands.
std::string registry_address(Family family);

/// With several control planes: the name and the address that one of them holds at a time, and the address from which
/// the host reaches it.
inline const std::string shared_api_name = "control-plane", hub_address = "192.168.66.1";
std::string shared_api_address(Family family);
/// On each node's own network with its uplink: the node, the host, and the host's name server.
std::string uplink_address(Family family);
std::string gateway_address(Family family);
std::string resolver_address(Family family);

/// A URL of this host's loopback gets the address at which a node sees the host. Others stay as they are.
std::string url_for_nodes(const std::string& url);
/// The port of this host's loopback to which a URL leads a node, if it leads to one.
std::optional<int> host_port_in(const std::string& url);

/// Segment 0 is eth0, and segment N is the secondary NIC ethN.
std::string nic_mac(int node, int segment, int secondary_nics);
std::string uplink_mac(int node);

}  // namespace kci
