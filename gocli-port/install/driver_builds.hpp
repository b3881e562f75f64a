#pragma once

#include "cluster/cluster.hpp"
#include "supply/driver_package.hpp"

namespace kci {

/// A new build usually takes the name of the one that runs. This gives each a name of its own during a reload: the old
/// one to go back to, and the new one so that a pod can change to it without being replaced.
class DriverBuilds {
  public:
    /// Loads new builds for the pods that run. Returns their names.
    Strings load(const Cluster& cluster, const DriverPackage& package, const Json& pods);
    /// Gives the builds that ran their workloads' names back.
    void restore(const Cluster& cluster) const;
    /// The same, except for a name that this reload has not loaded. `image load` may have given it to a newer build.
    void restore_overwritten(const Cluster& cluster) const;

    /// The pod's containers with the new builds, or null unless changing to them runs all of the pod afresh.
    [[nodiscard]] Json renewed_containers(const Json& pod) const;

  private:
    struct Kept {
        int node;
        std::string image, own_name;
    };

    void keep_those_of(const Cluster& cluster, const Json& pods);

    std::vector<Kept> kept_;
    std::optional<Strings> loaded_;                 // unknown if the load failed
    std::map<std::string, std::string> new_names_;  // by image
};

}  // namespace kci
