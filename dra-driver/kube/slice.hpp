#pragma once
// The shape of the node's ResourceSlices in each API version from 1.31.

#include "base/json.hpp"
#include "core/config.hpp"
#include "core/device.hpp"

namespace kci::driver {

/// The specs of one driver's pool, by the names of their slices. The first has the shortest name, and may be empty.
/// Health has no effect on scheduling, so a failed device is tainted or else left out.
std::map<std::string, Json> pool_specs(const Config& config, const std::string& driver, const Devices& devices,
                                       std::int64_t generation);

Json new_slice(const Config& config, const std::string& name, const Json& spec, const std::string& node_uid);

}  // namespace kci::driver
