#include "lifecycle/nodes.hpp"

#include "cluster/bootstrap.hpp"
#include "cluster/host_links.hpp"
#include "cluster/machines.hpp"
#include "devices/kinds.hpp"
#include "install/image_load.hpp"
#include "install/user_driver.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/node_setup.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "model/addressing.hpp"
#include "plan/manifests.hpp"
#include "plan/node_files.hpp"
#include "request/doctor.hpp"
#include "system/progress.hpp"

namespace kci {

// The Node object outlasts the volumes, as it tells a later command that work is left.
void forget_node(const Cluster& cluster, int node) {
    KubeApi api = cluster.api();
    for (const auto& volume : local_volumes(node)) api.remove(api.path_of(volume));
    label_workers(cluster);
    api.remove("/api/v1/nodes/" + node_name(node));
    // No kubelet is left to confirm that they have ended, and a new node may take the name.
    for (const auto& pod : api.list("/api/v1/pods?fieldSelector=spec.nodeName%3D" + node_name(node))) {
        api.remove(fmt::format("/api/v1/namespaces/{}/pods/{}?gracePeriodSeconds=0",
                               text_at(pod, "/metadata/namespace"), text_at(pod, "/metadata/name")));
    }
}

NodeRecord new_node_record(const GuestSpec& guest, int number) {
    NodeRecord node{number, devices_of_node(guest, number)};
    if (guest.plans_control_plane(number)) node.role = NodeRecord::Role::control_plane;
    node_arguments(guest.machine_of(number), node.devices, node.pci, {.node = number});
    return node;
}

int add_node(const Cluster& cluster, const PulledImages& images) {
    int node = 2;
    while (includes(cluster.record.node_numbers(), node)) ++node;
    if (node > max_nodes) fail("the cluster has {} nodes, which is the limit", max_nodes);
    auto& nodes = cluster.record.nodes;
    std::vector<int> numbers = cluster.record.node_numbers();
    numbers.push_back(node);
    require_memory(cluster.spec, cluster.paths, numbers);
    std::optional<DriverPackage> driver;
    if (const DriverSource& own = cluster.record.own_driver; own.is_remote() || fs::exists(own.path))
        driver = read_driver(own, cluster);
    nodes.insert(nodes.begin() + node - 1, new_node_record(cluster.spec, node));
    carry_out(cluster, {Operation::Kind::add_node, node}, [&] {
        in_phase("Booting " + node_name(node), [&] {
            ensure_hub(cluster);
            boot_new_node(cluster, node, NodeFiles(cluster.spec, node, cluster.record.image_variables).by_path);
            bring_to_its_release(cluster, node);
        });
        if (!cluster.record.addons.empty())
            in_phase("Loading the add-ons' images and modules", [&] { equip_new_node(cluster, node, images); });
        if (driver && !driver->images.empty())
            in_phase("Loading your driver's images",
                     [&] { load_images(cluster.timed_for(Work::start), driver->images, {node}, {}, driver->images); });
        const Cluster joining = cluster.timed_for(Work::start);
        in_phase("Joining it", [&] {
            save_record(joining);
            if (!cluster.record.mounts.empty()) apply_mounts(joining, node);  // before a pod can look for them
            join_nodes(joining, {node});
            register_nodes(joining, {node});
        });
        await_usable(joining);
        if (driver) in_phase("Waiting for your driver", [&] { await_installed_driver(joining); });
    });
    return node;
}

void remove_node(const Cluster& cluster, int node) {
    if (cluster.record.is_control_plane(node))
        refuse("{} is {} control plane and cannot be removed. `kci down` removes the whole cluster.", node_name(node),
               cluster.spec.control_planes == 1 ? "the" : "a");
    in_phase("Removing " + node_name(node), [&] {
        carry_out(cluster, {Operation::Kind::remove_node, node}, [&] {
            drop_node(cluster, node);
            forget_dropped_nodes(cluster);
        });
    });
}

void drop_node(const Cluster& cluster, int node) {
    kill_node(cluster.guest(node));
    remove_tree(cluster.paths.node(node));
    cluster.record.guest.own_setups.erase(node_name(node));
    std::erase_if(cluster.record.nodes, [&](const NodeRecord& entry) { return entry.number == node; });
}

void forget_dropped_nodes(const Cluster& cluster) {
    for (const auto& object : cluster.api().list("/api/v1/nodes")) {
        const auto node = node_number(text_at(object, "/metadata/name"));
        if (node && !includes(cluster.record.node_numbers(), *node)) forget_node(cluster, *node);
    }
}

}  // namespace kci
