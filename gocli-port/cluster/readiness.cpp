#include "cluster/readiness.hpp"

#include <thread>

#include "cluster/diagnosis.hpp"
#include "model/addressing.hpp"
#include "system/progress.hpp"

namespace kci {

namespace {

void poll_gap(const ClusterView& cluster, const std::string& what, const std::function<std::string()>& gap) {
    std::string last;
    // Under emulation, asking often slows the very thing that is awaited.
    const Duration longest_pause = cluster.spec.machine.accel == Accel::kvm ? 400ms : 1s;
    const auto start = Clock::now();
    cluster.deadline.until({what, [&] { return last; }, 50ms}, [&] {
        std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - start) / 8, longest_pause));
        last = gap();
        Phase::detail(last);
        return last.empty();
    });
}

std::string api_gap(const ClusterView& cluster) {
    return cluster.api().healthy("/readyz") ? "" : "/readyz does not answer ok";
}

}  // namespace

void await_no_gap(const ClusterView& cluster, const std::string& what, const std::function<std::string()>& gap) {
    const Tick diagnose = failing_on_diagnosis(cluster, cluster.record.node_numbers());
    poll_gap(cluster, what, [&] {
        diagnose();
        return gap();
    });
}

void await_api(const ClusterView& cluster) {
    await_no_gap(cluster, "the API server", [&] { return api_gap(cluster); });
}

void await_api_alone(const ClusterView& cluster) {
    poll_gap(cluster, "the API server", [&] { return api_gap(cluster); });
}

std::string node_gap(const Json& node) {
    const std::string name = text_at(node, "/metadata/name");
    if (!has_condition(node, "Ready")) return name + " is not Ready";
    for (const auto& taint : dig(node, "/spec/taints")) {
        const std::string key = text_at(taint, "/key");
        if (key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable")
            return fmt::format("{} has the taint {}", name, key);
    }
    return {};
}

void await_node(const ClusterView& cluster, int node) {
    const std::string this_boot = cluster.guest(node).boot_id();
    await_no_gap(cluster, node_name(node) + " to be Ready", [&] {
        const Json object = cluster.api().get("/api/v1/nodes/" + node_name(node));
        return text_at(object, "/status/nodeInfo/bootID") == this_boot ? node_gap(object)
                                                                       : "its kubelet has not reported since the boot";
    });
}

void await_workloads(const ClusterView& cluster) {
    for (const int node : cluster.record.node_numbers()) await_node(cluster, node);
    await_no_gap(cluster, "the default service account", [&] {
        return cluster.api().get("/api/v1/namespaces/default/serviceaccounts/default").is_null() ? "it does not exist"
                                                                                                 : "";
    });
    // Asking the Service's address proves the pod network and kube-proxy as well.
    const std::string lookup = fmt::format(
        "busybox timeout 3 busybox nslookup -type={} kubernetes.default.svc.cluster.local. {} 2>&1",
        cluster.spec.single_stack ? "AAAA" : "A", dns_address(cluster_families(cluster.spec.single_stack).front()));
    for (const int node : cluster.record.node_numbers()) {
        await_no_gap(cluster, "DNS on " + node_name(node), [&] {
            return contains(cluster.guest(node).try_run(lookup).out, "Name:") ? "" : "DNS does not answer";
        });
    }
}

}  // namespace kci
