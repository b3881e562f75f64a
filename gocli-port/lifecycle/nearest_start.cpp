#include "lifecycle/nearest_start.hpp"

#include "cluster/bootstrap.hpp"
#include "cluster/gates.hpp"
#include "cluster/leases.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "cluster/seed.hpp"
#include "contract/side_channel.hpp"
#include "install/workloads.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/restore.hpp"
#include "model/addressing.hpp"
#include "plan/feature.hpp"
#include "plan/manifests.hpp"
#include "store/entry_kinds.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// The kubelet does not start if its files describe other hardware than it finds. The components may have other flags
/// than the plan's. Without a PATH kubeadm leaves the kubelet's unit alone, which waits for this very script.
const std::string adapt_to_plan = fmt::format(R"(#!/bin/sh
set -e
rm -f /var/lib/kubelet/cpu_manager_state /var/lib/kubelet/memory_manager_state
kubeadm init phase control-plane all --config {0}
kubeadm init phase etcd local --config {0}
PATH=/nonexistent /usr/bin/kubeadm init phase kubelet-start --config {0}
rm "$0"
)",
                                              kubeadm_config_path);

void boot_for_plan(const Cluster& cluster, int node, const SavedImage& entry) {
    NodeFiles files(cluster.spec, node, cluster.record.image_variables);
    if (!cluster.record.is_control_plane(node)) return boot_new_node(cluster, node, files.by_path);
    const std::string hook = boot_script_folder + "adapt-to-plan";
    files.by_path.emplace(hook, adapt_to_plan);
    boot_new_node(cluster, node, files.by_path, entry.contents.roots.at(node_name(node)));
}

/// Nodes that have booted took it from their seed.
void renew_policy_enforcer(const Cluster& cluster, const std::vector<int>& booted) {
    const std::string program = policy_enforcer_of(cluster);
    cluster.on_each_node([&](const Cluster& job, int node) {
        if (includes(booted, node) || program.empty()) return;
        job.guest(node).run(fmt::format("install /dev/stdin {} && systemctl restart --no-block {}",
                                        policy_enforcer_path, policy_enforcer),
                            program);
    });
}

/// It leaves no object and no file, so that a user's driver may have the same names.
void remove_builtin_driver(const Cluster& cluster) {
    GuestSpec with_driver = cluster.spec;
    with_driver.builtin_driver = true;
    const Json kept = cluster_manifests(cluster.spec, false);
    Strings paths;
    for (const auto& object : cluster_manifests(with_driver, false)) {
        if (std::find(kept.begin(), kept.end(), object) == kept.end()) paths.push_back(cluster.api().path_of(object));
    }
    // The namespace is first in the list. It goes sooner if its pods are already ending.
    std::for_each(paths.rbegin(), paths.rend(), [&](const std::string& path) { cluster.api().remove(path); });
    await_no_gap(cluster, "the driver's namespace to go",
                 [&] { return cluster.api().get(paths.front()).is_null() ? "" : "it is still there"; });
    cluster.api().remove(dra_path(cluster.spec.provider.dra_api, "resourceslices"));
    for (const int node : cluster.record.node_numbers()) {
        cluster.guest(node).run(fmt::format("rm -rf /var/lib/kubelet/plugins/{0} /var/run/cdi/{0}* {1}", driver_name,
                                            fs::path(side_channel::devices_report).parent_path().string()));
    }
}

}  // namespace

void start_from_nearest(const Cluster& cluster, const SavedImage& entry, const WarmTraits& stored,
                        const WarmTraits& wanted, const HostFacts& host) {
    RestorePlan plan{.host = host, .boot = [&](const Cluster& job, int node) { boot_for_plan(job, node, entry); }};
    std::vector<int> joining;
    for (const int node : cluster.record.node_numbers()) {
        if (stored.has_node_of(wanted, node)) continue;
        plan.others.push_back(node);
        if (!cluster.record.is_control_plane(node)) joining.push_back(node);
    }
    in_phase("Starting from the nearest warm entry", [&] {
        restore(cluster, entry, plan);
        save_record(cluster);
        await_api(cluster);
        if (includes(plan.others, cluster.control_plane())) {
            free_leases_of_last_boot(cluster);
            cluster.guest(cluster.control_plane())
                .run(fmt::format("kubeadm init phase upload-config kubeadm --config {}", kubeadm_config_path));
        }
        for (int node = 2; node <= std::ssize(stored.nodes); ++node) {
            if (!stored.has_node_of(wanted, node)) forget_node(cluster, node);
        }
    });
    if (stored.has_driver && !wanted.has_driver)
        in_phase("Removing kci's driver", [&] { remove_builtin_driver(cluster); });
    const bool new_images = stored.driver != wanted.driver || (wanted.has_driver && !stored.has_driver);
    if (stored.manifests != wanted.manifests || new_images) {
        in_phase("Updating the driver", [&] {
            if (new_images) load_builtin_driver(cluster, joining);
            if (new_images) renew_policy_enforcer(cluster, plan.others);
            if (stored.manifests != wanted.manifests) put_own_manifests(cluster);
            if (new_images && stored.has_driver) restart_workloads(cluster, builtin_driver_objects(cluster.spec));
        });
    }
    if (!joining.empty()) in_phase("Joining the workers", [&] { join_nodes(cluster, joining); });
    in_phase("Waiting for Kubernetes", [&] {
        for (const int node : cluster.record.node_numbers()) {
            if (!includes(joining, node)) furnish_node(cluster, node);
        }
        register_nodes(cluster, joining);
        if (!plan.others.empty()) require_gates(read_gates(cluster));
        await_objects(cluster, workloads_among(builtin_driver_objects(cluster.spec)));
        await_driver(cluster);
        await_workloads(cluster);
    });
}

}  // namespace kci
