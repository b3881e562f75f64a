#pragma once

#include "cluster/cluster.hpp"
#include "inspect/vitals.hpp"

/// What is unwell in a cluster whose VMs run.
namespace kci {

struct Finding {
    std::string what;
    std::string cause;  // the likeliest; empty if `what` says all that is known
    std::string remedy;
    /// Whether it makes `status` say "broken". Scripts rely on which findings do.
    bool breaks = false;

    [[nodiscard]] std::string text() const;
};
using Findings = std::vector<Finding>;

/// Asks the nodes and the API server at once, and waits for neither for long.
Findings examine(const ClusterView& cluster);

Findings vitals_findings(const GuestSpec& guest, int node, const Vitals& vitals);
Findings node_findings(const Json& node);
/// Only of the pods that the cluster itself needs: those in kube-system, and those of DaemonSets, as drivers are.
Findings pod_findings(const Json& pod);

/// Under emulation, each pod whose probe has run out of time in the last minutes, with the remedy.
Strings slow_probes(const ClusterView& cluster);

/// Throws `SilentApi` unless the API server answers within seconds, or within the time that the user has set.
void require_answering_api(const ClusterView& cluster);
Finding explain_silent_api(const ClusterView& cluster, const SilentApi& error);

}  // namespace kci
