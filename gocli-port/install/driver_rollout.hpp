#pragma once

#include "cluster/cluster.hpp"

namespace kci {

/// Follows a change to a driver's workloads, from before it is made until the kubelets use the new pods.
class DriverRollout {
  public:
    /// `workloads` has their kinds and names.
    DriverRollout(const Cluster& cluster, Json workloads);

    /// The pods that ran before the change.
    [[nodiscard]] const Json& old_pods() const { return old_pods_; }
    /// A new build may keep its image's name, and then nothing else would replace them.
    void end_old_pods(const Cluster& cluster) const;
    /// Only new pods run, and are ready. A pod that cannot start or keeps crashing is an error, which has its log.
    void await_pods(const Cluster& cluster) const;
    /// Each node's kubelet has registered a new plugin, and its slices are whole.
    void await_service(const Cluster& cluster) const;

  private:
    [[nodiscard]] bool is_old(const Json& pod) const;
    [[nodiscard]] std::string pods_gap(const Cluster& cluster, const Json& workload) const;

    Json workloads_, old_pods_ = Json::array();
    std::map<int, double> began_;  // by each node's clock
};

}  // namespace kci
