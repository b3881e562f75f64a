#include "lifecycle/reconciler.hpp"

#include "cluster/host_links.hpp"
#include "cluster/identity.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/plugging.hpp"
#include "cluster/readiness.hpp"
#include "guest/pki.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/node_faults.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/snapshots.hpp"
#include "lifecycle/upgrade.hpp"
#include "request/doctor.hpp"
#include "system/progress.hpp"
#include "vm/memory.hpp"

namespace kci {
namespace {

bool is_about_a_node(const Operation& operation) {
    return operation.kind == Operation::Kind::add_node || operation.kind == Operation::Kind::remove_node;
}

/// A device that is in stays, since a pod may have it by now. One that never got in is dropped.
void settle_added_device(const Cluster& cluster, const Operation& operation) {
    const Guest guest = cluster.guest(operation.node);
    if (!has_live_guest(guest.vm) || is_plugged(*guest.vm.monitor(guest.deadline), *operation.device)) return;
    unplug_devices(guest, {*operation.device});
    std::erase(cluster.record.node(operation.node).devices, *operation.device);
}

/// Ends what the pending operation had under way, so that the record is all that the cluster has to follow.
void wind_up(const Cluster& cluster) {
    if (!cluster.record.pending) return;
    Operation& operation = *cluster.record.pending;
    if (is_about_a_node(operation)) drop_node(cluster, operation.node);
    if (operation.kind == Operation::Kind::add_device) settle_added_device(cluster, operation);
    cluster.on_each_node([&](const Cluster& job, int node) {
        if (operation.removal != Operation::Removal::unplugging || !has_live_guest(job.vm(node))) return;
        // A guest lets go seconds after it is asked to. Until then the devices seem plugged, and then they vanish.
        resume(job.vm(node), job.deadline);
        unplug_devices(job.guest(node), leaving_devices(job, node));
    });
    operation.removal = Operation::Removal::none;
    save_record(cluster);
    if (const auto& device = operation.device;
        device && !includes(cluster.record.node(operation.node).devices, *device))
        delete_disk(cluster.paths.root, operation.node, *device);
}

void make_whole(const Cluster& cluster) {
    wind_up(cluster);
    const bool admits_copy =
        cluster.record.is_pending(Operation::Kind::fork) || cluster.record.is_pending(Operation::Kind::save_driver);
    if (admits_copy || cluster.record.is_pending(Operation::Kind::save_snapshot)) resume_nodes(cluster);
    if (admits_copy) shut_out_forks(cluster);
    if (is_about_a_node(*cluster.record.pending)) {
        forget_dropped_nodes(cluster);
    } else {
        attach_devices(cluster);
    }
    set_pending(cluster, std::nullopt);
}

/// After a start that failed, the record says what is so, and `ssh` and `logs` can look at what runs.
void give_up_starting(const Cluster& cluster) {
    if (cluster.running_nodes() == 0) {
        kill_machines(cluster);
        cluster.record.stage = Stage::stopped;
    }
    set_pending(cluster, std::nullopt);
}

bool is_as_it_was_paused(const Cluster& cluster) {
    const std::vector<int> nodes = cluster.record.node_numbers();
    const auto is_intact = [&](int node) {
        return !cluster.record.node(node).fault && has_live_guest(cluster.vm(node)) &&
               cluster.vm(node).uplink_state() == Vm::UplinkState::running;
    };
    return cluster.record.stage == Stage::paused && !cluster.record.pending && cluster.hub().running() &&
           std::all_of(nodes.begin(), nodes.end(), is_intact) &&
           certificate_expiry(cluster.tls_identity().certificate) > unix_time();
}

}  // namespace

void save_record(const Cluster& cluster) { write_record(cluster.paths.record(), cluster.record); }

void set_pending(const Cluster& cluster, std::optional<Operation> operation) {
    // A guest's flush covers the contents of its disks, but neither their names nor what they were copied from.
    if (cluster.record.pending) sync_tree(cluster.paths.root);
    cluster.record.pending = std::move(operation);
    save_record(cluster);
}

void finish_creating(const Cluster& cluster) {
    write_record(cluster.paths.first_record(), cluster.record);
    sync_tree(cluster.paths.root);
    cluster.record.stage = Stage::running;
    save_record(cluster);
}

void carry_out(const Cluster& cluster, Operation operation, const std::function<void()>& work) {
    set_pending(cluster, std::move(operation));
    try {
        work();
    } catch (const std::exception&) {
        const Uninterruptible finish_first("undoing the unfinished change");
        if (const auto problem = failure_of([&] { make_whole(cluster.timed_for(Work::repair)); }))
            warn("the cluster could not be made whole again, and `kci start` tries once more: " + *problem);
        throw;
    }
    set_pending(cluster, std::nullopt);
}

void reconcile(const Cluster& cluster, DriverWait wait) {
    ClusterRecord& record = cluster.record;
    require_host_folders(record);
    // A node that an interrupted `stop` has told to shut down may still look well.
    if (record.stage == Stage::stopped && cluster.running_nodes() > 0) stop_cluster(cluster);
    if (record.is_pending(Operation::Kind::reset)) return reset_cluster(cluster);
    if (record.is_pending(Operation::Kind::restore_snapshot))
        load_snapshot(cluster, std::string(record.pending->snapshot));
    wind_up(cluster);
    if (cluster.running_nodes() < std::ssize(record.nodes))
        require_memory(cluster.spec, cluster.paths, record.node_numbers());
    record.stage = Stage::running;
    const bool was_saving_driver = record.is_pending(Operation::Kind::save_driver);
    const bool is_upgrading = fs::exists(cluster.paths.upgrade_target());
    set_pending(cluster, Operation{was_saving_driver ? Operation::Kind::save_driver
                                   : is_upgrading    ? Operation::Kind::upgrade
                                                     : Operation::Kind::start});
    try {
        adapt_to_host(cluster);
        const Cluster adapted = cluster.timed_for(Work::start);
        in_phase("Starting the nodes", [&] { start_nodes(adapted); });
        save_record(adapted);
        lift_faults(adapted, record.node_numbers());
        if (is_upgrading) finish_upgrade(adapted);
        const Cluster rest = is_upgrading ? adapted.timed_for(Work::start) : adapted;
        await_usable(rest, wait);
        forget_dropped_nodes(rest);
        shut_out_forks(rest);  // after a `fork` that was killed
    } catch (const Interrupted&) {
        save_record(cluster);  // with the ports of the nodes that are booting
        throw;
    } catch (const std::exception&) {
        give_up_starting(cluster);
        throw;
    }
    set_pending(cluster, std::nullopt);
    // It may not have followed its devices out and in again.
    if (was_saving_driver || is_upgrading) install_recorded_driver(cluster, OnFailure::undo);
}

void require_own_disks(const Cluster& cluster) {
    const ClusterRecord& record = cluster.record;
    if (fs::exists(cluster.paths.upgrade_target())) fail("an upgrade was interrupted. Run `kci start` first.");
    if (record.is_pending(Operation::Kind::reset)) fail("the cluster is being reset. Run `kci start` first.");
    if (record.is_being_replaced())
        fail("the snapshot {} is being restored. Run `kci start` first.", record.pending->snapshot);
}

void pause_cluster(const Cluster& cluster) {
    cluster.record.stage = Stage::paused;
    save_record(cluster);
    for (const int node : cluster.record.node_numbers()) {
        if (cluster.vm(node).running()) cluster.vm(node).monitor(cluster.deadline)->execute("stop");
    }
}

void resume_cluster(const Cluster& cluster) {
    if (!is_as_it_was_paused(cluster)) return reconcile(cluster);
    cluster.watch_running_nodes();
    cluster.record.stage = Stage::running;
    set_pending(cluster, Operation{Operation::Kind::start});
    in_phase("Resuming the nodes", [&] {
        resume_nodes(cluster);
        attach_host_links(cluster);  // after an `unmount` in the pause
        renew_expired_kubelet_certificates(cluster);
        await_api(cluster);
    });
    set_pending(cluster, std::nullopt);
}

void stop_cluster(const Cluster& cluster) {
    cluster.record.stage = Stage::stopped;
    save_record(cluster);
    in_phase("Stopping the nodes", [&] { shut_down_nodes(cluster); });
    for (auto& node : cluster.record.nodes) node.fault.reset();
    save_record(cluster);
    if (!cluster.record.pending || cluster.record.is_being_replaced()) return;
    wind_up(cluster);
    set_pending(cluster, std::nullopt);
}

}  // namespace kci
