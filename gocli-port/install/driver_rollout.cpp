#include "install/driver_rollout.hpp"

#include "cluster/diagnosis.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/readiness.hpp"
#include "install/workloads.hpp"
#include "kube/slices.hpp"
#include "model/addressing.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

using Cause = ContainerTrouble::Cause;
constexpr int shown_lines = 20;

Json live(const Cluster& cluster, const Json& workload) { return cluster.api().get(cluster.api().path_of(workload)); }

Json revision_of(const Json& workload) {
    return {dig(workload, "/metadata/uid"), dig(workload, "/metadata/generation")};
}

Json status_in(const Json& pod, const Json& container) {
    for (const auto& status : container_statuses(pod)) {
        if (dig(status, "/name") == dig(container, "/name")) return status;
    }
    return Json::object();
}

bool still_runs_as(const Json& pod, const Json& earlier) {
    const Json containers = container_statuses(pod);
    return std::any_of(containers.begin(), containers.end(), [&](const Json& container) {
        return !dig(container, "/state/running").is_null() &&
               dig(container, "/containerID") == dig(status_in(earlier, container), "/containerID");
    });
}

/// One or two crashes may only mean that a role or a webhook was not in effect yet.
void require_not_crashing(const Cluster& cluster, const Json& pod, const Json& earlier) {
    constexpr int crashes = 2;
    for (const auto& trouble : troubles_of(pod)) {
        // In a pod that has stayed, the new build's first run counts as a restart.
        const int at_start =
            earlier.is_null() ? 0 : status_in(earlier, {{"name", trouble.container}}).value("restartCount", 0) + 1;
        if (trouble.cause != Cause::exiting || trouble.waiting.empty() || trouble.restarts < at_start + crashes)
            continue;
        fail("the container {} of the pod {} keeps exiting, with status {}. {}\n{}", trouble.container,
             qualified_name(pod), text_at(trouble.exit, "/exitCode"), text_at(trouble.exit, "/message"),
             indent(log_tail(cluster, pod, shown_lines)));
    }
}

/// A first install may wait for a registry to recover. A reload may not, since the old pods are gone meanwhile.
void require_pulled(const Json& pod) {
    for (const auto& trouble : troubles_of(pod)) {
        if (trouble.cause == Cause::pull_fails || trouble.cause == Cause::no_image)
            fail("the pod {} cannot pull its image: {}\nLoad the image with `kci image load` or --image.",
                 qualified_name(pod), trouble.message);
    }
}

/// The scheduler's events have no `lastTimestamp`.
std::string last_seen(const Json& event) {
    return std::max(text_at(event, "/lastTimestamp"), text_at(event, "/metadata/creationTimestamp"));
}

/// The warnings about the workloads and their pods, and the ends of the pods' logs.
std::string last_words(const Cluster& cluster, const Json& workloads) {
    std::string text;
    for (const auto& workload : workloads) {
        Json events =
            cluster.api().list(fmt::format("/api/v1/namespaces/{}/events?fieldSelector=type%3DWarning",
                                           url_encode(text_at(live(cluster, workload), "/metadata/namespace"))));
        // They are listed by name, and the pods of earlier reloads must not crowd out the newest.
        std::stable_sort(events.begin(), events.end(),
                         [](const Json& one, const Json& other) { return last_seen(one) < last_seen(other); });
        for (const auto& event : events) {
            const std::string name = text_at(event, "/involvedObject/name");
            if (name.starts_with(text_at(workload, "/metadata/name")))
                text += fmt::format("[event of {}] {}\n", name, text_at(event, "/message"));
        }
        text = last_lines(text, shown_lines) + "\n";
    }
    for (const auto& workload : workloads) {
        for (const auto& pod : pods_of(cluster, live(cluster, workload))) text += log_tail(cluster, pod, shown_lines);
    }
    return text;
}

/// By custom a plugin's socket is named after its driver. Where it is not, any driver but ours is taken to be the one.
std::string slices_gap(const Cluster& cluster, const Strings& sockets, bool has_ours_too) {
    Json own = Json::array();
    for (auto& slice : cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices"))) {
        const std::string driver = driver_of_slice(slice);
        const bool named =
            std::any_of(sockets.begin(), sockets.end(), [&](const auto& socket) { return socket.starts_with(driver); });
        if (named || !has_ours_too || !includes(cluster.spec.offering.drivers(), driver))
            own.push_back(std::move(slice));
    }
    return own.empty() ? "it has published no ResourceSlice" : join(incomplete_pools(own), "; ");
}

}  // namespace

DriverRollout::DriverRollout(const Cluster& cluster, Json workloads) : workloads_(std::move(workloads)) {
    const auto read_workloads = [&](const Cluster& job) {
        for (const auto& workload : workloads_) {
            const Json current = live(job, workload);
            revisions_.push_back(has_rolled_out(current) ? revision_of(current) : Json());
            for (auto& pod : pods_of(job, current)) old_pods_.push_back(std::move(pod));
        }
    };
    cluster.at_once({read_workloads, [&](const Cluster& job) { note_time(job); }});
}

void DriverRollout::note_time(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) began_[node] = 0;  // so that no thread adds a key
    cluster.on_each_node([&](const Cluster& job, int node) { began_.at(node) = node_time(job.guest(node)); });
}

void DriverRollout::note_newcomers(const Cluster& cluster) {
    const std::size_t known = old_pods_.size();
    for (const auto& workload : workloads_) {
        for (auto& pod : pods_of(cluster, live(cluster, workload))) {
            if (earlier(pod).is_null()) old_pods_.push_back(std::move(pod));
        }
    }
    if (old_pods_.size() > known) note_time(cluster);
}

Json DriverRollout::earlier(const Json& pod) const {
    for (const auto& old : old_pods_) {
        if (dig(old, "/metadata/uid") == dig(pod, "/metadata/uid")) return old;
    }
    return {};
}

void DriverRollout::renew_old_pods(const Cluster& cluster, const DriverBuilds& builds) {
    Json revisions = Json::array();
    for (const auto& workload : workloads_) revisions.push_back(revision_of(live(cluster, workload)));
    for (Json& old : old_pods_) {
        // A StatefulSet's new pod has the old one's name.
        const Json pod = cluster.api().get(pod_path(old));
        if (earlier(pod).is_null()) continue;
        old = pod;  // a container that has restarted meanwhile is no new one
        const Json containers = revisions == revisions_ ? builds.renewed_containers(pod) : Json();
        // An admission policy may forbid the change.
        if (containers.is_null() || failure_of([&] { restart_as(cluster, pod, containers); }))
            cluster.api().remove(pod_path(pod));
    }
}

void DriverRollout::restart_as(const Cluster& cluster, const Json& pod, const Json& containers) {
    const int node = cluster.record.node_called(text_at(pod, "/spec/nodeName"));
    if (is_kubelet_plugin({{"spec", {{"template", pod}}}})) began_[node] = node_time(cluster.guest(node));
    cluster.api().merge_patch(pod_path(pod), {{"spec", {{"containers", containers}}}});
    for (const auto& status : container_statuses(pod))
        excuse_restarts(cluster.guest(node), text_at(status, "/name"), status.value("restartCount", 0) + 1);
}

std::string DriverRollout::pods_gap(const Cluster& cluster, const Json& workload) const {
    const Json pods = pods_of(cluster, workload);
    for (const auto& pod : pods) {
        const Json old = earlier(pod);
        if (!old.is_null() && (!dig(pod, "/metadata/deletionTimestamp").is_null() || still_runs_as(pod, old)))
            return fmt::format("the old build in the pod {} has not ended", text_at(pod, "/metadata/name"));
        require_not_crashing(cluster, pod, old);
        if (!old_pods_.empty()) require_pulled(pod);
    }
    const Json current = live(cluster, workload);
    // The workload's status can still be that of the old pods.
    const Json& wanted =
        dig(current, text_at(workload, "/kind") == "DaemonSet" ? "/status/desiredNumberScheduled" : "/spec/replicas");
    const auto ready =
        std::count_if(pods.begin(), pods.end(), [](const Json& pod) { return has_condition(pod, "Ready"); });
    const std::string gap = rollout_gap(cluster, current);
    return gap.empty() && wanted > ready ? "its pods are not ready" : gap;
}

void DriverRollout::await(const Cluster& cluster) const {
    await_pods(cluster);
    await_service(cluster);
    // Without a readiness probe, a controller beside the plugin may have been seen in the moment before its crash.
    if (workloads_.size() > 1) await_pods(cluster);
}

void DriverRollout::await_pods(const Cluster& cluster) const {
    for (const auto& workload : workloads_) {
        const Json with_selector = live(cluster, workload);
        if (with_selector.is_null()) fail("{} was deleted while it was installed.", object_title(workload));
        try {
            await_no_gap(cluster, object_title(workload), [&] { return pods_gap(cluster, with_selector); });
        } catch (const TimedOut& late) {
            fail("{}\n{}", late.what(), indent(last_words(cluster.timed_for(Work::repair), Json::array({workload}))));
        }
    }
}

void DriverRollout::await_service(const Cluster& cluster) const {
    if (cluster.spec.device_api != DeviceApi::dra) return;
    Json plugins = Json::array();
    for (const auto& workload : workloads_) {
        if (const Json current = live(cluster, workload); is_kubelet_plugin(current)) plugins.push_back(current);
    }
    const auto all_pods = [&](const Json& workloads) {
        Json pods = Json::array();
        for (const auto& workload : workloads) {
            for (auto& pod : pods_of(cluster, workload)) pods.push_back(std::move(pod));
        }
        return pods;
    };
    if (!plugins.empty() && all_pods(plugins).empty()) {
        const std::string problem =
            fmt::format("no node matches the selector, affinity and tolerations of {}", object_title(plugins[0]));
        if (!old_pods_.empty()) fail("{}. Label the nodes first, or change those.", problem);
        return warn(problem + ", so the driver does not run yet.");
    }
    std::string gap;
    const auto current_gap = [&]() -> std::string {
        Strings sockets;
        for (const auto& pod : all_pods(plugins)) {
            require_not_crashing(cluster, pod, earlier(pod));
            const std::string node = text_at(pod, "/spec/nodeName");
            const int number = node_number(node).value_or(0);
            if (!began_.contains(number)) continue;
            const Strings registered = registered_plugins(cluster, number, began_.at(number));
            if (registered.empty()) return fmt::format("the kubelet of {} has not registered it", node);
            append(sockets, registered);
        }
        return slices_gap(cluster, sockets, cluster.spec.builtin_driver);
    };
    try {
        await_no_gap(cluster.timed_for(Work::moment), "the driver to serve", [&] { return gap = current_gap(); });
    } catch (const TimedOut&) {
        const Cluster later = cluster.timed_for(Work::repair);
        std::string logs = last_words(later, workloads_);
        logs += later.guest(later.control_plane())
                    .try_run(
                        "journalctl --unit kubelet --since -10min --output cat --grep "
                        "'RegisterPlugin|plugins_registry' --lines 3 --quiet")
                    .out;
        fail(
            "the driver's pods run, but {} in the time allowed. The last lines of their logs and the kubelet's "
            "are:\n{}",
            gap, indent(logs));
    }
}

}  // namespace kci
