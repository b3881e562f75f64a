#pragma once

#include "model/flags.hpp"
#include "model/guest_spec.hpp"
#include "plan/feature.hpp"

namespace kci {

/// The sum of several features.
struct MergedFeatures {
    NodeRole role;
    std::map<std::string, std::string> file_sources;  // by path, the folder of the feature that it comes from
    Strings kernel_arguments;
    std::map<std::string, std::map<std::string, std::string>> flags;  // by control-plane component
    std::map<std::string, Strings> mounts;                            // likewise
    std::map<std::string, std::string> gate_sources;                  // where each gate was asked for
    std::vector<GivenFlag> given_flags;                               // of the control plane
    std::map<std::string, std::size_t> kernel_argument_bytes;         // by where they were asked for
    Json kubelet_fields;                                 // empty if a drop-in under files/ may change any of them
    std::map<std::string, std::string> kubelet_sources;  // by top-level field, where it was last set
};

inline const std::string kubeadm_patches = "/provision/kubeadm-patches";

/// Unites gates into one flag per component. Two features that disagree are refused, and both are named.
MergedFeatures merge_features(const std::vector<Feature>& features, bool for_worker);

}  // namespace kci
