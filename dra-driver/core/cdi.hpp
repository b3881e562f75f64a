#pragma once
// The Container Device Interface files from which the runtime learns what to put in a container.

#include <set>

#include "core/node.hpp"

namespace kci::driver {

std::string cdi_name(const Claim& claim, const std::string& name);

/// Writes the claim's spec and metadata files from current facts. An absent device is left out, so that its
/// container fails to start rather than get whatever has its IOMMU group now.
void write_claim_spec(const Node& node, const Claim& claim, const Devices& devices);

/// Removes the specs and metadata of all claims but those with these UIDs.
void prune_claim_specs(const Paths& paths, const std::set<std::string>& kept_uids);

std::string device_plugin_cdi_name(const std::string& name);

/// Provides every device, and lists them all in the one spec of device-plugin mode.
void write_device_plugin_spec(const Node& node);

/// The value of the variable that KubeVirt reads.
std::string joined_addresses(const Devices& devices);

}  // namespace kci::driver
