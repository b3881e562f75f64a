#pragma once

#include "model/guest_spec.hpp"
#include "plan/topology.hpp"

namespace kci {

/// Refuses one of kubevirtci's device lanes whose API the cluster would lack.
void check_lanes(const Settings& settings, const GuestSpec& guest);

DeviceApi plan_device_api(const Settings& settings);

/// Gives each board of `guest` its ports, and each port its device.
void place_devices(const Settings& settings, const Topology& topology, GuestSpec& guest);

/// The kinds that `device add` then takes, and the names under which the driver offers them.
void plan_kinds(const Settings& settings, const Topology& topology, GuestSpec& guest);

/// Those of the driver's features whose gates the plan turns on.
std::vector<DraFeature> plan_dra_features(const GuestSpec& guest);

}  // namespace kci
