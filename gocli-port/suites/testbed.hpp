#pragma once

#include "suites/suite_run.hpp"

namespace kci {

/// The cluster that the tests will get. It is checked at once, and made or started only when all else is ready.
class Testbed {
  public:
    Testbed(const Suite& suite, const SuiteOptions& options, const Folders& folders, const ClusterLocation& location);

    [[nodiscard]] const GuestSpec& guest() const { return record_ ? record_->guest : request_.plan.guest; }
    /// The minors that the control plane has reached and a kubelet has not, such as 1.34.
    [[nodiscard]] Strings minors_ahead_of_a_kubelet() const;
    [[nodiscard]] int nodes() const { return record_ ? static_cast<int>(record_->nodes.size()) : guest().nodes; }
    [[nodiscard]] std::string id() const { return record_ ? record_->id : ""; }
    [[nodiscard]] bool is_own_build() const { return settings().contains("KUBEVIRTCI_KUBERNETES_DIR"); }

    [[nodiscard]] Cluster ready() const;

  private:
    [[nodiscard]] Environment settings() const;
    [[nodiscard]] Strings unmet() const;

    const SuiteOptions& options_;
    const ClusterLocation& location_;
    std::optional<ClusterRecord> record_;
    Environment needed_;
    Request request_;  // the suite's settings and the user's
};

}  // namespace kci
