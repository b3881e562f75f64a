#pragma once

#include "cluster/cluster.hpp"
#include "supply/addon_supply.hpp"

/// Add-ons, and what the record says of them.
namespace kci {

/// What the record says of an add-on before it is installed.
AddonRecord planned_record(const Addon& addon);
/// Null if the cluster has no such add-on.
AddonRecord* find_addon(ClusterRecord& record, const std::string& name);

/// Refuses an add-on that needs disks or node features which the cluster was not made with.
void require_fit(const Cluster& cluster, const std::vector<Addon>& addons);
/// Records the add-ons, and installs them. One stays recorded as unready until it is ready, so a later command can go
/// on.
void put_addons(const Cluster& cluster, std::vector<SuppliedAddon> addons);
/// After a warm start: waits until each recorded add-on is ready again, and calls it unready until then.
void recheck_addons(const Cluster& cluster);
/// For a node that joins later. Images that have left the cache are left to the node.
void equip_new_node(const Cluster& cluster, int node, const PulledImages& images);

/// An operator's timer for renewing a certificate does not notice the time for which its cluster was saved.
SavedAddons addons_to_save(const Cluster& cluster);

}  // namespace kci
