#pragma once

#include "cluster/cluster.hpp"
#include "contract/reports.hpp"

/// The hot-plugged devices, from the record to what our driver offers. Without our driver, no wait here is for it.
namespace kci {

/// What a removal or a snapshot takes out of a node: the operation's device, or all if it names none.
Devices devices_taken_by(const Operation& operation, const NodeRecord& node);
/// Those of a node's devices that the pending operation has withdrawn, in order to unplug them.
Devices leaving_devices(const ClusterView& cluster, int node);
/// Tells each node what its devices are and which of them are unavailable.
void describe_devices(const Cluster& cluster);
/// Tells the driver which devices have failed or are leaving, and waits until the cluster shows the rest.
void publish_devices(const Cluster& cluster);
/// Plugs in those of the recorded devices that the running nodes lack.
void plug_recorded_devices(const Cluster& cluster);
/// Both of those.
void attach_devices(const Cluster& cluster);
/// Each node has its recorded devices under the right kernel driver, and our driver offers those that it may.
void await_devices(const Cluster& cluster);
/// What is missing from the offer of our driver. Empty if it matches the record.
std::string offer_gap(const ClusterView& cluster);

/// What our driver last wrote about a node's devices. It is empty if the driver has never run.
side_channel::DevicesReport driver_report(const Guest& guest);
/// Our driver's pod runs on every node, in this boot.
void await_driver(const Cluster& cluster);

/// Before kci's own pods claim devices. The driver of an earlier kci would then wipe one for the claim that comes back.
void require_safe_to_borrow(const Cluster& cluster);

}  // namespace kci
