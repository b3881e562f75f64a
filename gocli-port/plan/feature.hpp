#pragma once

#include "documents/embedded.hpp"
#include "documents/yaml.hpp"

namespace kci {

inline const std::string kubelet_dropin_folder = "/etc/kubernetes/kubelet.conf.d/";
inline bool is_kubelet_dropin(const std::string& path) {
    return path.starts_with(kubelet_dropin_folder) && path.ends_with(".conf");
}
inline const std::string boot_script_folder = "/etc/kci/boot.d/";

/// One folder of dropins/, checked and with its placeholders filled. docs/features.md describes the form.
struct Feature {
    std::string name;
    std::string folder;   // for messages; it ends in a slash
    bool yields = false;  // its values are defaults that any other feature may replace
    bool workers_only = false;
    std::vector<YamlDocument> settings;
    std::map<std::string, YamlDocument> kubelet_dropins;  // by name in the node, in the order that the kubelet reads
    FileTree files;                                       // by absolute path in the node
    std::string boot_script;
};

/// The features in a tree whose `when` holds for `variables`. Each folder is one feature, and so are loose files.
/// Doubts that are no reason to refuse a file are added to `warnings`.
std::vector<Feature> read_features(const FileTree& tree, const std::string& origin, const Json& variables,
                                   Strings& warnings, const std::string& loose_name = "user");

/// The sections of a feature's settings, by component.
inline const std::map<std::string, std::string> component_sections{{"kube-apiserver", "apiServer"},
                                                                   {"kube-controller-manager", "controllerManager"},
                                                                   {"kube-scheduler", "scheduler"},
                                                                   {"etcd", "etcd"},
                                                                   {"kubelet", "kubelet"}};

}  // namespace kci
