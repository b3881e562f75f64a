#pragma once

#include "base/names.hpp"
#include "image/releases.hpp"
#include "model/provider.hpp"

namespace kci {

inline const Strings kubernetes_programs{
    "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubeadm", "kubectl", "kubelet"};

/// Those, and the others that kci takes from a source that has them.
Strings usable_programs();

enum class BinarySource { official, conda };
constexpr auto names_of(BinarySource) { return std::array{"official", "conda"}; }

struct BinarySources {
    fs::path own_folder;  // empty unless the user brings a build
    Releases releases;
    /// For what that folder lacks. A later one serves only if the one before cannot be reached.
    std::vector<BinarySource> in_turn{BinarySource::official};
};

/// With the one patch of Kubernetes that the source gives, since conda-forge may lag behind.
Provider as_given_by(BinarySource source, Provider provider);

/// They take the place of Debian's, which are 1.1.1. conda-forge has no later ones.
inline std::string cni_plugins_version(BinarySource source) {
    return source == BinarySource::conda ? "1.3.0" : "1.9.1";
}
inline const fs::path cni_plugins_folder = "cni";

/// Puts Kubernetes, CoreDNS and the folder of the CNI plugins in `folder`, and crictl and etcd where the source has
/// them.
void gather_binaries(const Provider& provider, const BinarySources& sources, BinarySource source,
                     const fs::path& folder);

/// Refuses a folder that lacks a program. Returns the version that its kubeadm reports, without the v.
std::string own_build_version(const fs::path& folder);

}  // namespace kci
