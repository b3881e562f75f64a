#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

namespace kci {

/// What a finished provider layer holds beside image.json. It needs nothing outside its folder.
inline const Strings provider_layer_files{"base.qcow2",   "provider.qcow2",  "vmlinuz-cloud",
                                          "initrd-cloud", "vmlinuz-generic", "initrd-generic",
                                          "kubectl",      "busybox",         "busybox-applets"};
inline const Strings driver_layer_files{"driver.tar", "tools.tar"};
/// The Kubernetes of a provider, for nodes that run already.
inline const Strings node_programs{"kubeadm", "kubectl", "kubelet"};
inline const std::string proxy_images_file = "proxy.tar", control_plane_images_file = "control-plane.tar";
inline const Strings release_layer_files{"kubeadm", "kubectl", "kubelet", proxy_images_file, control_plane_images_file};
/// A program for the nodes themselves, which lies in tools.tar beside the image.
inline const std::string policy_enforcer = "kci-network-policy";
inline const std::string vgpu_module_file = "kci_vgpu.ko", pulled_image_file = "image-v1.tar";

/// What one kind of the cache's entries holds, and what shows that it is whole.
struct EntryKind {
    enum class Proof {
        seal,
        file_name,   // its one file is named for its SHA-256
        saved_image  // saved.json has the checksums, which a restore compares while it loads the files
    };

    std::string area;    // the cache's folder
    std::string prefix;  // of the entry's name
    Proof proof = Proof::seal;
    Strings files;           // that it must have, even without a seal
    Strings unsealed;        // likewise, but they may change
    bool is_shared = false;  // `cache push` sends it. The others are parts of these, or are made in a moment.
};

const EntryKind& kind_of_entry(const fs::path& folder);
/// What is wrong with an entry that exists, as far as that is known before its use.
std::optional<std::string> damage_in_entry(const fs::path& folder);
/// The file of an entry whose proof is its name. Empty if there is none.
fs::path downloaded_file(const fs::path& folder);

}  // namespace kci
