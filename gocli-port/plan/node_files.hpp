#pragma once

#include "model/guest_spec.hpp"

namespace kci {

inline const std::string kubeadm_config_path = "/etc/kubernetes/kubeadm.yaml";
inline const std::string feature_sysctls_path = "/etc/sysctl.d/70-kci-features.conf";
inline const std::string feature_modules_path = "/etc/modules-load.d/kci-features.conf";

/// The files that kci writes in a node itself, each with what a feature can do in place of bringing its own.
/// One without such a remedy holds nothing else that the cluster needs, and a feature may replace it.
inline const std::map<std::string, std::string> reserved_node_files{
    {"/etc/hostname", "Remove it: nodes are named node01, node02 and so on."},
    {"/etc/hosts", "Append your lines to it from boot.sh."},
    {"/etc/resolv.conf", ""},
    {"/etc/machine-id", "Remove it: each node gets an id of its own."},
    {"/etc/kci/links", "Run your `ip` commands from boot.sh."},
    {"/etc/cni/net.d/10-kci.conflist", ""},
    {"/etc/ssh/authorized_keys", "Remove it, and log in with `kci ssh`."},
    {"/etc/ssh/ssh_host_ed25519_key", "Remove it: each cluster gets a key of its own."},
    {kubeadm_config_path, "Set flags, mounts and patches in feature.yaml."},
    {feature_sysctls_path, "Rename yours, or list the values under node.sysctls in feature.yaml."},
    {feature_modules_path, "Rename yours, or list the modules under node.modules in feature.yaml."}};

using FileViews = std::map<std::string, std::string_view>;

/// Every file that the plan puts in a node. Those of its role stay in `guest`, which must outlive this.
class NodeFiles {
  public:
    /// `image_variables` fills in what only the image knows.
    NodeFiles(const GuestSpec& guest, int node, const Json& image_variables);
    NodeFiles(const NodeFiles&) = delete;

    FileViews by_path;

  private:
    FileTree own_;
};

/// The name, addresses and pod network alone.
FileTree network_files(const GuestSpec& guest, int node);

}  // namespace kci
