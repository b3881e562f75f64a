#pragma once
// What policies can tell of a cluster, and how they choose from it.

#include <map>

#include "network-policy/cidr.hpp"

namespace kci::driver::network_policy {

/// These keep only what bears on the rules, so most changes of an object leave its summary as it was.
Json summarize_policy(const Json& policy);
Json summarize_namespace(const Json& object);
/// Null for a pod with no network of its own: one that uses its node's, or has finished.
Json summarize_pod(const Json& pod);

/// By UID.
using Summaries = std::map<std::string, Json>;

struct Pod {
    std::string namespace_name;
    Json labels;
    /// The container ports that have a name.
    Json ports;
    std::vector<Cidr> addresses;
    bool on_this_node = false;
};

struct Cluster {
    Summaries policies;
    std::vector<Pod> pods;
    /// By name.
    std::map<std::string, Json> namespace_labels;
    /// Where this node's pods get their addresses.
    std::vector<Cidr> pod_cidrs;
};

std::vector<Pod> pods_from(const Summaries& pods, const std::string& this_node);
std::map<std::string, Json> labels_by_name(const Summaries& namespaces);

/// Whether `pod` fits the podSelector and namespaceSelector of `chooser`: a policy's spec, or a peer of its rules.
bool chooses(const Json& chooser, const std::string& policy_namespace, const Pod& pod, const Cluster& cluster);

}  // namespace kci::driver::network_policy
