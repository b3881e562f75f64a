#pragma once

#include "request/request.hpp"
#include "store/record.hpp"

namespace kci {

struct UpgradeWish {
    std::vector<int> nodes;  // none for all
    std::string provider;    // empty keeps each node's own
};

/// All that an upgrade is made from. Nothing of the cluster has changed yet.
struct UpgradeRequest {
    ClusterRecord target;                     // the record as it is to be. Its pending operation names the nodes.
    std::map<std::string, Release> releases;  // by provider
    std::vector<CacheSlot> locks;
    Strings warnings;
};

/// Whether `upgrade` can give a cluster another value of this setting.
bool is_upgradable(const std::string& id, const ClusterRecord& record);

/// Takes the gates and drop-ins from `settings`, and the rest from the cluster. It fetches the programs that the nodes
/// lack, and refuses a step that Kubernetes does not allow.
UpgradeRequest make_upgrade_request(Settings settings, const Folders& folders, const ClusterRecord& record,
                                    const UpgradeWish& wish);

}  // namespace kci
