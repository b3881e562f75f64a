#pragma once

#include "cluster/cluster.hpp"
#include "contract/fault.hpp"
#include "plan/topology.hpp"

/// Changing the devices of a running cluster. Each change returns when the cluster shows it.
namespace kci {

/// A pod, a claim, a mount or a process has a device that was to be taken out.
struct DeviceHeld : Error {
    using Error::Error;
};

/// Without a name, the lowest that is free. Returns it.
std::string add_device(const Cluster& cluster, int node, const std::string& name, const DeviceWish& wish);
/// These two need no name where the node has one device.
void remove_device(const Cluster& cluster, int node, const std::string& name);
void set_device_failed(const Cluster& cluster, int node, const std::string& name, bool failed);

/// Fails if the cluster says that a device which `operation` would take out is held. Ask before the operation begins:
/// a holder would see its device turn unhealthy.
void require_unclaimed(const Cluster& cluster, const Operation& operation, const std::string& action);
/// Unplugs the pending operation's device, or all that are hot-plugged if it names none. It fails, and names the
/// holder, if a pod, claim, mount or process uses one. `action` is what is then refused.
void take_devices_out(const Cluster& cluster, const std::string& action);

/// Without a fault, it lifts the one that is set.
void set_driver_fault(const Guest& guest, const std::string& call, const std::optional<side_channel::Fault>& fault);

}  // namespace kci
