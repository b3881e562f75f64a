#include "lifecycle/upgrade.hpp"

#include "cluster/plugging.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "install/image_delivery.hpp"
#include "install/workloads.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/node_setup.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/upgrade_objects.hpp"
#include "store/entry_kinds.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// What is left to do between a cluster's record and its target.
class Upgrade {
  public:
    Upgrade(const Cluster& cluster, ClusterRecord target)
        : cluster_(cluster), record_(cluster.record), target_(std::move(target)), goal_(target_.guest) {
        for (const int node : target_.pending.value().nodes) {
            if (!cluster.spec.setup(node).is_like(goal_.setup(node))) nodes_.push_back(node);
        }
        has_control_plane_ = includes(target_.pending->nodes, cluster.control_plane());
        const auto is_unfinished = [&](int node) { return cluster.spec.is_unfinished(node); };
        resumes_ = std::ranges::any_of(record_.control_planes(), is_unfinished);
    }

    [[nodiscard]] bool has_work() const { return !nodes_.empty() || changes_control_plane(); }

    void check() const {
        if (has_control_plane_) require_objects_fit(cluster_, target_);
        if (!has_control_plane_) require_api_for_kubelets();
        if (takes_disks()) require_unused_disks();
        for (const int node : nodes_) require_removable_files(cluster_, node, target_);
    }

    void run() {
        const bool with_control_plane = changes_control_plane();
        // No kubelet may be newer than the API server, or ask it for what it has ceased to serve.
        const int minors = minor_number(goal_.provider.kubernetes) - minor_number(cluster_.spec.provider.kubernetes);
        const bool loses_dra = cluster_.spec.device_api == DeviceApi::dra && goal_.device_api != DeviceApi::dra;
        const bool kubelets_first = minors < 0 || (minors == 0 && loses_dra);
        if (with_control_plane)
            step("Preparing the control plane", [&](const Cluster& job) { prepare_control_plane(job); });
        if (kubelets_first) std::for_each(nodes_.rbegin(), nodes_.rend(), [&](int node) { change_kubelet(node); });
        if (with_control_plane) {
            for (const int node : record_.control_planes()) change_control_plane(node);
            step("Renewing kci's own objects", [&](const Cluster& job) { follow_control_plane(job); });
        }
        if (has_control_plane_) adopt_target();
        if (!kubelets_first) std::ranges::for_each(nodes_, [&](int node) { change_kubelet(node); });
        for (const int node : target_.pending->nodes) note_finished(node);
        if (with_control_plane)
            step("Waiting for the new pods", [&](const Cluster& job) { await_objects(job, own_workloads(job)); });
    }

  private:
    [[nodiscard]] bool changes_control_plane() const {
        const GuestSpec& now = cluster_.spec;
        return has_control_plane_ &&
               (resumes_ || now.provider.name != goal_.provider.name || now.control_plane != goal_.control_plane ||
                now.cluster_configuration != goal_.cluster_configuration || now.manifests != goal_.manifests);
    }

    [[nodiscard]] bool takes_disks() const {
        return goal_.binds_disks_to_vfio() && !cluster_.spec.binds_disks_to_vfio();
    }

    void require_api_for_kubelets() const {
        for (const int node : nodes_) {
            const Provider& kubelet = goal_.provider_of(node);
            if (goal_.device_api != DeviceApi::dra ||
                !cluster_.api().get("/apis/resource.k8s.io/" + name_of(kubelet.dra_api)).is_null())
                continue;
            fail(
                "a kubelet of {0} reads claims through resource.k8s.io/{1}, which this cluster does not serve. First "
                "run "
                "`kci upgrade` with resource.k8s.io/{1}=true in K8S_API_RUNTIME_CONFIG.",
                kubelet.name, name_of(kubelet.dra_api));
        }
    }

    void require_unused_disks() const {
        for (const auto& node : record_.nodes) {
            for (const auto& disk : of_kind(node.devices, default_kind)) {
                if (const std::string user = user_of(cluster_.guest(node.number), disk, node.pci); !user.empty())
                    fail("DRA takes the NVMe disks from the nodes, but {} on {} is held by {}. End that first.",
                         disk.name(), node_name(node.number), user);
            }
        }
    }

    void step(const std::string& title, const std::function<void(const Cluster&)>& work) const {
        in_phase(title, [&] { work(cluster_.timed_for(Work::start)); });
    }

    void prepare_control_plane(const Cluster& job) {
        for (const int node : record_.control_planes()) {
            if (job.spec.is_unfinished(node)) mend_control_plane(job, node);
        }
        await_api(job);
        if (goal_.release != job.spec.release) {
            const auto deliver = [&](const std::vector<int>& nodes, const std::string& name) {
                deliver_images(job, nodes, job.paths.release_file(goal_.release, name), name);
            };
            deliver(record_.control_planes(), control_plane_images_file);
            deliver(record_.node_numbers(), proxy_images_file);
        }
        for (const int node : record_.control_planes()) prepare_node(job, node, target_);
        ready_objects(job, goal_);
    }

    void change_control_plane(int node) {
        step("Upgrading the control plane of " + node_name(node),
             [&](const Cluster& job) { upgrade_control_plane(job, node, target_); });
    }

    void follow_control_plane(const Cluster& job) {
        if (takes_disks())
            job.on_each_node(
                [](const Cluster& one, int node) { one.guest(node).run(embedded("templates/upgrade/bind-disks.sh")); });
        if (goal_.builtin_driver && !job.spec.builtin_driver)
            deliver_images(job, record_.node_numbers(), job.paths.driver_file(record_.driver_build, "driver.tar"),
                           "driver.tar");
        renew_own_objects(job, target_, resumes_);
    }

    /// Each node keeps its setup until its own turn.
    void adopt_target() {
        const bool gets_disks = goal_.devices != cluster_.spec.devices;
        std::map<std::string, NodeSetup> setups;
        for (auto& node : record_.nodes) {
            setups[node_name(node.number)] = cluster_.spec.setup(node.number);
            if (!gets_disks || !of_kind(node.devices, default_kind).empty()) continue;
            for (const auto& disk : of_kind(goal_.devices, default_kind)) node.devices.push_back(disk);
        }
        record_.adopt_configuration(target_);
        record_.guest.own_setups = std::move(setups);
        std::tie(record_.own_driver, record_.own_driver_missing) =
            std::tie(target_.own_driver, target_.own_driver_missing);
        save_record(cluster_);
    }

    void change_kubelet(int node) {
        step("Upgrading the kubelet of " + node_name(node), [&](const Cluster& job) {
            const bool is_prepared = record_.is_control_plane(node) && job.spec.is_unfinished(node);
            if (!is_prepared) prepare_node(job, node, target_);
            upgrade_kubelet(job, node, target_);
        });
        if (!record_.is_control_plane(node)) note_finished(node);
    }

    void note_finished(int node) {
        auto& own = record_.guest.own_setups;
        own[node_name(node)] = goal_.setup(node);
        std::erase_if(own, [&](const auto& entry) {
            return entry.second.is_like(cluster_.spec.usual_setup(*node_number(entry.first)));
        });
        save_record(cluster_);
    }

    [[nodiscard]] Json own_workloads(const Cluster& job) const {
        Json workloads = workloads_among(goal_.manifests);
        const Json proxy{{"apiVersion", "apps/v1"},
                         {"kind", "DaemonSet"},
                         {"metadata", {{"name", "kube-proxy"}, {"namespace", "kube-system"}}}};
        workloads.push_back(proxy);
        // A user may have put others in their place.
        std::erase_if(workloads.get_ref<Json::array_t&>(),
                      [&](const Json& one) { return job.api().get(job.api().path_of(one)).is_null(); });
        return workloads;
    }

    const Cluster& cluster_;
    ClusterRecord& record_;
    const ClusterRecord target_;
    const GuestSpec& goal_;
    std::vector<int> nodes_;  // whose kubelets are to change
    bool has_control_plane_ = false;
    bool resumes_ = false;
};

}  // namespace

bool upgrade_cluster(const Cluster& cluster, const UpgradeRequest& request, DriverWait wait) {
    const Upgrade upgrade(cluster, request.target);
    if (!upgrade.has_work() && request.target.request == cluster.record.request) return false;
    upgrade.check();
    // A cluster that was made at version 1 of the record has none, and `reset` is to undo this.
    if (!fs::exists(cluster.paths.first_record())) write_record(cluster.paths.first_record(), record_as_made(cluster));
    for (const auto& entry : request.releases) adopt_release(entry.second, cluster.paths);
    sync_tree(cluster.paths.image());
    set_pending(cluster, Operation{Operation::Kind::upgrade});
    write_record(cluster.paths.upgrade_target(), request.target);
    reconcile(cluster, wait);
    return true;
}

void finish_upgrade(const Cluster& cluster) {
    const auto problem = failure_of([&] { Upgrade(cluster, read_record(cluster.paths.upgrade_target())).run(); });
    fs::remove(cluster.paths.upgrade_target());
    if (problem)
        fail("{}\nThe upgrade has stopped there. Mend the cause and run `kci upgrade` again, or run `kci reset`.",
             *problem);
}

}  // namespace kci
