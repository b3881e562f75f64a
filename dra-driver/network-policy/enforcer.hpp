#pragma once

#include "kube/mirror.hpp"
#include "network-policy/cluster.hpp"

namespace kci::driver::network_policy {

/// Keeps this node's nftables table in step with the cluster's policies.
class Enforcer {
  public:
    Enforcer(Api& api, std::string node);

    /// The table outlives the process, so that a restart opens no gap.
    [[noreturn]] void run();

  private:
    /// Exists only while a policy does.
    struct Workloads {
        Workloads(Api& api, ChangeSignal& changes);

        Mirror pods, namespaces;
        bool pods_listed = false, namespaces_listed = false;
    };

    /// False while the cluster is known only in part.
    bool catch_up();
    bool needs_pod_cidrs() const;
    void install(const std::string& ruleset);

    Api& api_;
    std::string node_;
    ChangeSignal changes_;
    Mirror policies_;
    bool policies_listed_ = false;
    std::optional<Workloads> workloads_;
    Cluster cluster_;
    std::string installed_;
};

}  // namespace kci::driver::network_policy
