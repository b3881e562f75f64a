#pragma once

#include "model/gate_table.hpp"
#include "model/guest_spec.hpp"

/// Kubelets that are older than their control plane.
namespace kci {

/// Whether DRA's objects outlast a step between the two, and the kubelets of one can serve the other's claims.
inline bool share_dra(const Provider& one, const Provider& other) {
    return one.dra_api == other.dra_api || std::min(one.dra_api, other.dra_api) >= DraVersion::v1beta1;
}

/// Refuses a kubelet that Kubernetes' policy forbids in this cluster, or that cannot serve its claims. `who` starts the
/// message.
void check_skew(const GuestSpec& guest, const Provider& kubelet, const std::string& who);

/// The node's usual setup, with that provider's kubelet.
NodeSetup with_older_kubelet(const GuestSpec& guest, int node, const Provider& kubelet);
/// A kubelet does not start with a gate that came after it.
void drop_unknown_gates(NodeRole& role, const GateTable& known);

}  // namespace kci
