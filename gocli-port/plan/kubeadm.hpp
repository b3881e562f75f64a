#pragma once

#include "model/guest_spec.hpp"
#include "plan/merge.hpp"

namespace kci {

/// The ClusterConfiguration, in the provider's version of kubeadm's API.
Json cluster_configuration(const Provider& provider, bool single_stack, const MergedFeatures& merged);

/// The documents for `kubeadm init`.
/// `image_variables` fill its placeholders.
Json init_configuration(const GuestSpec& guest, const Json& image_variables);
Json join_configuration(const GuestSpec& guest, int node, const std::string& token);

}  // namespace kci
