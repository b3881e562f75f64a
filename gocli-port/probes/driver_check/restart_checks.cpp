#include "base/shell.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/machines.hpp"
#include "lifecycle/reconciler.hpp"
#include "model/addressing.hpp"
#include "probes/driver_check/checks.hpp"
#include "probes/driver_check/plugin_control.hpp"

namespace kci {
namespace {

void survives_own_restart(Trial& trial) {
    trial.holder();
    expect_return(trial, [&] { trial.cluster().api().remove(pod_path(plugin_pod(trial))); });
    expect_sharing(trial);
    expect_turnover(trial);
}

void survives_kubelet_restart(Trial& trial) {
    trial.holder();
    const Strings devices = usable_devices(trial);
    trial.guest().run("systemctl restart kubelet");
    expect_offer(trial, devices, 0);
    expect_sharing(trial);
    // The kubelet deletes the slices at a moment of its own choosing, which has passed by now.
    expect_offer(trial, devices, 0);
    expect_turnover(trial);
}

void survives_reboot(Trial& trial) {
    expect_device_after_boot(trial, [&](const Cluster& cluster) { shut_down_node(cluster.guest(trial.subject.node)); });
}

void unprepares_after_absence(Trial& trial) {
    const std::string pod = trial.holder().name;
    const auto delete_while_down = [&] {
        stop_driver(trial);
        trial.delete_pod(pod);
        // The pod's status stands still while unprepare fails, so the node is asked whether its container has ended.
        const std::string id = text_at(trial.pod(pod), "/status/containerStatuses/0/containerID");
        const std::string find = "find /sys/fs/cgroup -name " + shell_quote("*" + id.substr(id.rfind('/') + 1) + "*");
        trial.expect([&] {
            return id.empty() || trial.guest().try_run(find).out.empty() ? "" : "the pod's container has not ended";
        });
        restore_daemon_set(trial.cluster(), trial.subject.daemon_set);
    };
    expect_return(trial, delete_while_down, Among::checked_class);
    expect_turnover(trial);
}

/// The driver is frozen until the kubelet's call waits for it. It is killed as soon as it has written a CDI file.
void survives_kill_in_prepare(Trial& trial) {
    trial.release(trial.holder().name);
    const std::string find = find_plugin_processes(trial);
    const std::string kill = R"(
stamp=$(mktemp); kill -CONT $pids; start=${EPOCHREALTIME/./}
until [[ /var/run/cdi -nt $stamp || /etc/cdi -nt $stamp ]] || ((${EPOCHREALTIME/./} - start > 2000000)); do :; done
kill -KILL $pids; rm "$stamp")";
    std::string pod;
    const auto kill_in_prepare = [&] {
        // It goes on by itself, should kci be killed now.
        trial.guest().run(find + "; kill -STOP $pids; (sleep 60; kill -CONT $pids) &>/dev/null &");
        pod = trial.request();
        trial.expect([&] {
            return dig(trial.pod(pod), "/status/startTime").is_null() ? "the kubelet has not taken the pod" : "";
        });
        trial.guest().run(find + "; sleep 2" + kill);
    };
    expect_return(trial, kill_in_prepare, Among::checked_class);
    trial.await_running(pod);
    std::ignore = trial.look(pod);
    trial.release(pod);
}

void survives_rolling_update(Trial& trial) {
    const Cluster cluster = trial.cluster();
    if (text_at(cluster.api().get(cluster.api().path_of(trial.subject.daemon_set)), "/spec/updateStrategy/type") !=
        "RollingUpdate")
        fail<Inapplicable>("its DaemonSet does not update its pods by itself");
    trial.holder();
    expect_return(trial, [&] { roll_driver(trial); });
    expect_sharing(trial);
    expect_return(trial, [&] { restore_daemon_set(trial.cluster(), trial.subject.daemon_set); });
    expect_turnover(trial);
}

void removal_takes_slices(Trial& trial) {
    expect_return(trial, [&] {
        stop_driver(trial);
        trial.expect([&]() -> std::string {
            for (const auto& slice : slices_of(trial.cluster(), trial.subject.driver)) {
                // A controller's slices are not the plugin's to remove.
                if (!dig(slice, "/spec/nodeName").is_null() ||
                    text_at(slice, "/metadata/ownerReferences/0/kind") == "Node")
                    return fmt::format("the slice {} is still there without its driver",
                                       text_at(slice, "/metadata/name"));
            }
            return {};
        });
        restore_daemon_set(trial.cluster(), trial.subject.daemon_set);
    });
}

}  // namespace

void expect_turnover(Trial& trial) {
    trial.release(trial.holder().name);
    trial.holder();
}

void expect_device_after_boot(Trial& trial, const std::function<void(const Cluster&)>& end_the_node) {
    for (const auto& pod : trial.cluster().api().list(
             "/api/v1/pods?fieldSelector=status.phase%3DRunning,spec.nodeName%3D" + node_name(trial.subject.node))) {
        if (text_at(pod, "/spec/restartPolicy") == "Never")
            fail<Inapplicable>("a reboot would end the pod {} for good", qualified_name(pod));
    }
    const std::string pod = trial.holder().name;
    expect_return(trial, [&] {
        const Cluster cluster = trial.cluster().timed_for(Work::after_addons);
        end_the_node(cluster);
        reconcile(cluster, DriverWait::left_out);
    });
    trial.await_running(pod, 1);
    std::ignore = trial.look(pod);
    expect_turnover(trial);
}

DriverChecks restart_checks() {
    return {
        {"driver-restart", "A held claim outlasts a restart of the driver, and can be shared and released afterwards.",
         survives_own_restart},
        {"kubelet-restart",
         "After a restart of the kubelet the driver registers and publishes again, and a held claim goes on.",
         survives_kubelet_restart},
        {"node-restart", "After a reboot a pod gets its device back.", survives_reboot},
        {"delete-while-down", "A pod that is deleted while the driver is down is cleaned up when the driver returns.",
         unprepares_after_absence},
        {"kill-during-prepare", "A driver that is killed while it prepares a claim prepares it after its restart.",
         survives_kill_in_prepare},
        {"rolling-update", "A held claim outlasts a rolling update of the DaemonSet.", survives_rolling_update},
        {"removal", "A node's slices go when the driver is removed.", removal_takes_slices}};
}

}  // namespace kci
