#include "lifecycle/node_faults.hpp"

#include "cluster/machines.hpp"
#include "cluster/readiness.hpp"
#include "lifecycle/reconciler.hpp"
#include "system/progress.hpp"
#include "vm/network.hpp"

namespace kci {
namespace {

void inflict(const Cluster& cluster, int node, NodeFault fault) {
    const Guest guest = cluster.guest(node);
    switch (fault) {
        case NodeFault::power:
            return kill_node(guest);
        case NodeFault::freeze:
            guest.vm.monitor(guest.deadline)->execute("stop");
            return;
        case NodeFault::kubelet:
            guest.run("systemctl stop kubelet");
            return;
        case NodeFault::partition:
            return set_hub_links(cluster.hub(), node, cluster.spec.machine, false, cluster.deadline);
        case NodeFault::slow:
            guest.run("tc qdisc replace dev eth0 root netem delay 300ms 100ms loss 10%");
    }
}

bool are_the_others_well(const Cluster& cluster, int node) {
    return std::ranges::none_of(cluster.record.node_numbers(),
                                [&](int other) { return other != node && cluster.trouble(other); });
}

}  // namespace

std::string obstacle_to(const ClusterRecord& record, int node, NodeFault fault) {
    if ((fault == NodeFault::partition || fault == NodeFault::slow) && record.nodes.size() == 1)
        return "it acts between the nodes, and the cluster has only one. Run `kci node add` first";
    if (fault == NodeFault::power && record.is_control_plane(node) &&
        record.request.contains("KUBEVIRT_WITH_ETC_IN_MEMORY"))
        return "etcd would lose all its data. Make the cluster without KUBEVIRT_WITH_ETC_IN_MEMORY";
    return {};
}

void fail_node(const Cluster& cluster, int node, NodeFault fault) {
    if (const auto trouble = cluster.trouble(node); trouble && cluster.record.node(node).fault != fault)
        throw Error(trouble->text());
    if (const std::string obstacle = obstacle_to(cluster.record, node, fault); !obstacle.empty())
        refuse("--how {} is refused, because {}.", name_of(fault), obstacle);
    cluster.record.node(node).fault = fault;
    save_record(cluster);
    inflict(cluster, node, fault);
}

void lift_faults(const Cluster& cluster, const std::vector<int>& nodes) {
    for (const int node : nodes) {
        auto& fault = cluster.record.node(node).fault;
        if (!fault) continue;
        if (fault == NodeFault::kubelet) cluster.guest(node).run("systemctl start kubelet");
        if (fault == NodeFault::partition)
            set_hub_links(cluster.hub(), node, cluster.spec.machine, true, cluster.deadline);
        if (fault == NodeFault::slow)
            cluster.guest(node).run("! tc qdisc show dev eth0 | grep -q netem || tc qdisc delete dev eth0 root");
        fault.reset();
        save_record(cluster);
    }
}

void heal_node(const Cluster& cluster, int node, DriverWait wait) {
    if (are_the_others_well(cluster, node) || !cluster.hub().running()) return reconcile(cluster, wait);
    in_phase("Healing " + node_name(node), [&] {
        cluster.vm(node).set_watched(false);
        start_node(cluster, node);
        save_record(cluster);
        lift_faults(cluster, {node});
        const bool is_cut_off = cluster.spec.control_planes == 1 && cluster.trouble(cluster.control_plane());
        if (!is_cut_off && !cluster.api_trouble()) await_node(cluster, node);
    });
}

}  // namespace kci
