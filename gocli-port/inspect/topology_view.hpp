#pragma once

#include "inspect/device_view.hpp"
#include "store/record.hpp"

namespace kci {

/// Each node with its NUMA nodes, their switches, and the devices and parts below those. Without `rows`, no device
/// has an address or a holder.
Json topology_report(const GuestSpec& guest, const std::vector<NodeRecord>& nodes, const std::vector<DeviceRow>& rows);

std::string draw_topology(const Json& report);

}  // namespace kci
