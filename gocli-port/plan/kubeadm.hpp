#pragma once

#include "model/guest_spec.hpp"
#include "plan/merge.hpp"

namespace kci {

/// The ClusterConfiguration, in the provider's version of kubeadm's API.
Json cluster_configuration(const GuestSpec& guest, const MergedFeatures& merged);

/// The documents for `kubeadm init`.
/// `image_variables` fill its placeholders.
Json init_configuration(const GuestSpec& guest, int node, const Json& image_variables);
Json join_configuration(const GuestSpec& guest, int node, const std::string& token);

/// The file of a kubelet's flags, which kubeadm writes only for a new node. The node has had the provider `before`.
std::string kubelet_flags_file(const GuestSpec& guest, int node, const Provider& before);
inline const std::string kubelet_flags_path = "/var/lib/kubelet/kubeadm-flags.env";

}  // namespace kci
