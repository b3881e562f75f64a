#pragma once

#include "cluster/cluster.hpp"
#include "store/saved_image.hpp"

/// The one way from a saved image to a cluster. Warm starts, `reset`, `fork` and snapshots differ only in their plans.
namespace kci {

/// What a cluster that has been in use goes back to, and the operation that stays pending meanwhile.
struct Rewind {
    ClusterRecord contents;  // only its `ClusterContents` and its configuration count
    Operation operation;
};

/// A cluster that will be saved again must not get its devices yet.
enum class Plugging { at_once, later };
enum class IfMemoryFails { fail, keep_the_disks };

struct RestorePlan {
    std::optional<HostFacts> host;  // otherwise the cluster is adapted to the host once its VMs have ended
    std::optional<Rewind> rewind;   // none for a new cluster
    /// The nodes that the image does not have as they are wanted. `boot` starts each.
    std::vector<int> others;
    std::function<void(const Cluster&, int node)> boot;
    Plugging plugging = Plugging::later;
    IfMemoryFails if_memory_fails = IfMemoryFails::fail;
};

/// With `disks`, no node runs, and the caller boots them.
enum class Restored { memory, disks };

/// The cluster is untouched if the host lacks the memory, or if the disks that are copied are damaged.
Restored restore(const Cluster& cluster, const SavedImage& image, const RestorePlan& plan);

/// The part of that which needs no image. It ends the VMs. The ports stay, so that copies of the kubeconfig stay good.
void rewind(const Cluster& cluster, const Rewind& to);

}  // namespace kci
