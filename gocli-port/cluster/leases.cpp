#include "cluster/leases.hpp"

namespace kci {

void free_leases_of_last_boot(const Cluster& cluster) {
    const std::string booted = time_text(
        to_integer(trim(cluster.guest(cluster.control_plane()).run("sed -n 's/^btime //p' /proc/stat"))).value_or(0));
    for (const std::string component : {"kube-controller-manager", "kube-scheduler"}) {
        const std::string path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" + component;
        const std::string renewed = text_at(cluster.api().get(path), "/spec/renewTime");
        if (!renewed.empty() && renewed < booted) cluster.api().remove(path);
    }
}

}  // namespace kci
