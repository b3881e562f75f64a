#include "probes/driver_check/plugin_control.hpp"

#include "cluster/driver_pods.hpp"
#include "install/workloads.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

const std::string mark = "kci.kubevirt.io/check";

Json live_pods(const Trial& trial) {
    const Cluster cluster = trial.cluster();
    return pods_of(cluster, cluster.api().get(cluster.api().path_of(trial.subject.daemon_set)));
}

void patch_template(const Cluster& cluster, const Json& daemon_set, const Json& change) {
    cluster.api().merge_patch(cluster.api().path_of(daemon_set), {{"spec", {{"template", change}}}});
}

}  // namespace

Json plugin_pod(const Trial& trial) {
    for (const auto& pod : live_pods(trial)) {
        if (text_at(pod, "/spec/nodeName") == node_name(trial.subject.node) &&
            dig(pod, "/metadata/deletionTimestamp").is_null())
            return pod;
    }
    return {};
}

Strings usable_devices(const Trial& trial, Among among) {
    Strings names;
    for (const auto& device : offered_devices(slices_of(trial.cluster(), trial.subject.driver))) {
        if (among == Among::checked_class &&
            std::ranges::find(trial.subject.devices, device.id, &OfferedDevice::id) == trial.subject.devices.end())
            continue;
        if (!device.tainted && (device.node.empty() || device.node == node_name(trial.subject.node)))
            names.push_back(device.id.name);
    }
    std::sort(names.begin(), names.end());
    return names;
}

void expect_offer(const Trial& trial, const Strings& devices, double registered_since, Among among) {
    trial.expect([&]() -> std::string {
        if (const std::string gap = object_gap(trial.cluster(), trial.subject.daemon_set); !gap.empty())
            return fmt::format("{} has not rolled out: {}", object_title(trial.subject.daemon_set), gap);
        const Json pods = live_pods(trial);
        const auto serves = [](const Json& pod) {
            return has_condition(pod, "Ready") && dig(pod, "/metadata/deletionTimestamp").is_null();
        };
        if (pods.empty() || !std::all_of(pods.begin(), pods.end(), serves)) return "a pod of the driver is not ready";
        if (registered_plugins(trial.cluster(), trial.subject.node, registered_since).empty())
            return "the kubelet has not registered the driver";
        const Strings now = usable_devices(trial, among);
        return now == devices
                   ? ""
                   : fmt::format("the slices list [{}], and listed [{}] before", join(now, " "), join(devices, " "));
    });
}

void expect_return(const Trial& trial, const std::function<void()>& disruption, Among among) {
    const Strings devices = usable_devices(trial, among);
    const double since = node_time(trial.guest());
    disruption();
    expect_offer(trial, devices, since, among);
}

void stop_driver(const Trial& trial) {
    patch_template(trial.cluster(), trial.subject.daemon_set, {{"spec", {{"nodeSelector", {{mark, "no-node"}}}}}});
    trial.expect([&] { return live_pods(trial).empty() ? "" : "a pod of the driver has not ended"; });
}

void roll_driver(const Trial& trial) {
    patch_template(trial.cluster(), trial.subject.daemon_set, {{"metadata", {{"annotations", {{mark, "rolled"}}}}}});
}

bool restore_daemon_set(const Cluster& cluster, const Json& daemon_set) {
    if (!contains(dig(cluster.api().get(cluster.api().path_of(daemon_set)), "/spec/template").dump(), mark))
        return false;
    patch_template(
        cluster, daemon_set,
        {{"metadata", {{"annotations", {{mark, nullptr}}}}}, {"spec", {{"nodeSelector", {{mark, nullptr}}}}}});
    return true;
}

std::string find_plugin_processes(const Trial& trial) {
    const Json pod = plugin_pod(trial);
    Strings patterns;
    for (const auto& container : dig(pod, "/status/containerStatuses")) {
        const std::string id = text_at(container, "/containerID");
        // Each runtime names a container's cgroup after its ID. CRI-O's monitor has one too.
        if (const std::string hex = id.substr(id.rfind('/') + 1); is_hex(hex, 64))
            patterns.push_back("-path '*" + hex + "*'");
    }
    if (patterns.empty()) fail<Violation>("the driver has no container on {}", node_name(trial.subject.node));
    return fmt::format("pids=$(find /sys/fs/cgroup -name cgroup.procs ! -path '*conmon*' \\( {} \\) -exec cat {{}} +)",
                       join(patterns, " -o "));
}

}  // namespace kci
