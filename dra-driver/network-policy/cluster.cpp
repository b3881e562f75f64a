#include "network-policy/cluster.hpp"

#include <algorithm>

namespace kci::driver::network_policy {
namespace {

bool meets(const Json& labels, const Json& expression) {
    const auto label = labels.find(text_at(expression, "/key"));
    const Json& values = dig(expression, "/values");
    const bool exists = label != labels.end();
    const bool listed = exists && std::find(values.begin(), values.end(), *label) != values.end();
    const std::string test = text_at(expression, "/operator");
    return (test == "In" && listed) || (test == "NotIn" && !listed) || (test == "Exists" && exists) ||
           (test == "DoesNotExist" && !exists);
}

bool selects(const Json& selector, const Json& labels) {
    for (const auto& wanted : dig(selector, "/matchLabels").items()) {
        const auto label = labels.find(wanted.key());
        if (label == labels.end() || *label != wanted.value()) return false;
    }
    const Json& expressions = dig(selector, "/matchExpressions");
    return std::all_of(expressions.begin(), expressions.end(), [&](const Json& each) { return meets(labels, each); });
}

}  // namespace

Json summarize_policy(const Json& policy) {
    return {{"namespace", dig(policy, "/metadata/namespace")}, {"spec", dig(policy, "/spec")}};
}

Json summarize_namespace(const Json& object) {
    return {{"name", dig(object, "/metadata/name")}, {"labels", dig(object, "/metadata/labels")}};
}

Json summarize_pod(const Json& pod) {
    const std::string phase = text_at(pod, "/status/phase");
    if (dig(pod, "/spec/hostNetwork") == true || phase == "Succeeded" || phase == "Failed") return nullptr;

    Json addresses, ports;
    // A pod that has lost its sandbox, as in a reboot, still shows the old address, and will get another.
    const bool lacks_sandbox = std::ranges::any_of(dig(pod, "/status/conditions"), [](const Json& condition) {
        return dig(condition, "/type") == "PodReadyToStartContainers" && dig(condition, "/status") == "False";
    });
    if (!lacks_sandbox) {
        for (const Json& entry : dig(pod, "/status/podIPs")) addresses.push_back(dig(entry, "/ip"));
    }
    const auto add_ports = [&](const Json& container) {
        for (const Json& port : dig(container, "/ports")) {
            if (port.contains("name")) ports.push_back(port);
        }
    };
    for (const Json& container : dig(pod, "/spec/containers")) add_ports(container);
    for (const Json& container : dig(pod, "/spec/initContainers")) {
        if (text_at(container, "/restartPolicy") == "Always") add_ports(container);
    }
    return {{"namespace", dig(pod, "/metadata/namespace")},
            {"labels", dig(pod, "/metadata/labels")},
            {"node", dig(pod, "/spec/nodeName")},
            {"addresses", addresses},
            {"ports", ports}};
}

std::vector<Pod> pods_from(const Summaries& pods, const std::string& this_node) {
    std::vector<Pod> result;
    for (const auto& [uid, pod] : pods) {
        if (pod.is_null()) continue;
        result.push_back({.namespace_name = scalar_text(pod.at("namespace")),
                          .labels = pod.at("labels"),
                          .ports = pod.at("ports"),
                          .addresses = parse_cidrs(pod.at("addresses")),
                          .on_this_node = scalar_text(pod.at("node")) == this_node});
    }
    return result;
}

std::map<std::string, Json> labels_by_name(const Summaries& namespaces) {
    std::map<std::string, Json> labels;
    for (const auto& [uid, summary] : namespaces) labels[scalar_text(summary.at("name"))] = summary.at("labels");
    return labels;
}

bool chooses(const Json& chooser, const std::string& policy_namespace, const Pod& pod, const Cluster& cluster) {
    if (const Json& selector = dig(chooser, "/namespaceSelector"); !selector.is_null()) {
        // A pod can be seen before its namespace is. Taking that for unlabelled would satisfy NotIn.
        const auto labels = cluster.namespace_labels.find(pod.namespace_name);
        if (labels == cluster.namespace_labels.end() || !selects(selector, labels->second)) return false;
    } else if (pod.namespace_name != policy_namespace) {
        return false;
    }
    return selects(dig(chooser, "/podSelector"), pod.labels);
}

}  // namespace kci::driver::network_policy
