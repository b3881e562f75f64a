#include "cluster/leases.hpp"

namespace kci {
namespace {

/// `ended` gets a component and the node that holds its lease, and says by when that holder had ended.
void free_leases(const Cluster& cluster,
                 const std::function<std::string(const std::string&, const std::string&)>& ended) {
    for (const std::string component : {"kube-controller-manager", "kube-scheduler"}) {
        const std::string path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" + component;
        const Json lease = cluster.api().get(path);
        const std::string renewed = text_at(lease, "/spec/renewTime"), holder = text_at(lease, "/spec/holderIdentity");
        if (!renewed.empty() && renewed < ended(component, holder.substr(0, holder.find('_'))))
            cluster.api().remove(path);
    }
}

}  // namespace

std::string static_pod_path(const std::string& component, const std::string& node) {
    return fmt::format("/api/v1/namespaces/kube-system/pods/{}-{}", component, url_encode(node));
}

void free_leases_of_last_boot(const Cluster& cluster) {
    std::string booted = time_text(
        to_integer(trim(cluster.guest(cluster.control_plane()).run("sed -n 's/^btime //p' /proc/stat"))).value_or(0));
    free_leases(cluster, [&](const std::string&, const std::string&) { return booted; });
}

void free_leases_of_replaced_pods(const Cluster& cluster) {
    free_leases(cluster, [&](const std::string& component, const std::string& node) {
        const Json pod = cluster.api().get(static_pod_path(component, node));
        return text_at(pod, "/status/containerStatuses/0/state/running/startedAt");
    });
}

}  // namespace kci
