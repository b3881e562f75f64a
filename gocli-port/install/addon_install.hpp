#pragma once

#include "cluster/cluster.hpp"
#include "install/rollout.hpp"
#include "supply/addon_supply.hpp"

namespace kci {

/// Gives the nodes the add-on's kernel modules and these of its images.
void equip_nodes(const Cluster& cluster, const std::vector<int>& nodes, const AddonRecord& addon,
                 const std::vector<PulledImage>& images);

/// Starts each add-on once those before it are ready, so that all others come up side by side.
/// `on_ready` hears of each as it becomes ready. The time allowed starts again then.
void install_addons(const Cluster& cluster, const std::vector<SuppliedAddon>& addons,
                    const std::function<void(const SuppliedAddon&, const Rollout&)>& on_ready);

/// What "ready" is likely to mean for it: its workloads, and then what it lists.
Json awaited_objects(const SuppliedAddon& supplied);

/// Takes back the recorded objects that are not among the references in `kept`.
void withdraw_dropped(const Cluster& cluster, const AddonRecord& addon, const Json& kept);

}  // namespace kci
