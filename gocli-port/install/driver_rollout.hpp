#pragma once

#include "install/driver_builds.hpp"

namespace kci {

/// Follows a change to a driver's workloads, from before it is made until the kubelets use the new pods.
class DriverRollout {
  public:
    /// `workloads` has their kinds and names.
    DriverRollout(const Cluster& cluster, Json workloads);

    /// The pods that ran before the change.
    [[nodiscard]] const Json& old_pods() const { return old_pods_; }
    /// Counts as old, too, the pods that have appeared since. One that started during a load may have the old build.
    void note_newcomers(const Cluster& cluster);
    /// For a chart, whose workloads are known for sure only once it is installed.
    void follow(Json workloads) { workloads_ = std::move(workloads); }
    /// A new build may keep its image's name, and then nothing else would renew them. Where the build is all that
    /// has changed, a pod stays and restarts its containers, which is quicker. Any other is deleted.
    void renew_old_pods(const Cluster& cluster, const DriverBuilds& builds);
    void await(const Cluster& cluster) const;

  private:
    void note_time(const Cluster& cluster);
    void restart_as(const Cluster& cluster, const Json& pod, const Json& containers);
    /// Only new containers run, and are ready. A pod that cannot start or keeps crashing is an error, with its log.
    void await_pods(const Cluster& cluster) const;
    /// Each node's kubelet has registered a new plugin, and its slices are whole.
    void await_service(const Cluster& cluster) const;
    /// The pod as it was before the change, or null for a new one.
    [[nodiscard]] Json earlier(const Json& pod) const;
    [[nodiscard]] std::string pods_gap(const Cluster& cluster, const Json& workload) const;

    Json workloads_, old_pods_ = Json::array();
    Json revisions_ = Json::array();  // of the workloads before the change, or null where one had not rolled out
    std::map<int, double> began_;     // by each node's clock
};

}  // namespace kci
