#include "install/workloads.hpp"

#include <set>
#include "base/digest.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/readiness.hpp"

namespace kci {
namespace {

/// As `kubectl wait` reads a condition: in any case of letters, and only once it speaks of the present generation.
bool meets_condition(const Json& live, const std::string& type) {
    for (const auto& condition : dig(live, "/status/conditions")) {
        if (lower(text_at(condition, "/type")) != lower(type)) continue;
        const Json& observed = condition.contains("observedGeneration") ? condition["observedGeneration"]
                                                                        : dig(live, "/status/observedGeneration");
        return lower(text_at(condition, "/status")) == "true" &&
               (!observed.is_number() || observed >= dig(live, "/metadata/generation"));
    }
    return false;
}

/// Its version, or a namespace that is left out or has no effect, does not make it another object.
bool is_among(const Cluster& cluster, const Json& object, const Json& others) {
    return std::any_of(others.begin(), others.end(), [&](const Json& other) {
        Json respelt = object;
        respelt["apiVersion"] = other.at("apiVersion");
        return cluster.api().path_of(respelt) == cluster.api().path_of(other);
    });
}

}  // namespace

void fail_as_the_server_did(const std::string& title, const Outcome& outcome) {
    const std::string problem = fmt::format("{} failed:\n{}", title, indent(last_lines(outcome.err, 15)));
    if (contains(outcome.err, "failed calling webhook")) throw TransportError(problem);
    if (contains(outcome.err, "no matches for kind")) throw NotServed(problem);
    throw Error(problem);
}

bool has_rolled_out(const Json& live) {
    const auto count = [&](const std::string& pointer) {
        return dig(live, pointer).is_number() ? dig(live, pointer).get<int>() : 0;
    };
    if (live.is_null() || count("/status/observedGeneration") < count("/metadata/generation")) return false;
    const std::string kind = text_at(live, "/kind");
    // Nothing replaces the pods of such a workload, so none can be waited for.
    const bool on_delete = text_at(live, "/spec/updateStrategy/type") == "OnDelete";
    if (kind == "DaemonSet") {
        const int wanted = count("/status/desiredNumberScheduled");
        return (on_delete || count("/status/updatedNumberScheduled") >= wanted) &&
               count("/status/numberAvailable") >= wanted;
    }
    const int wanted = count("/spec/replicas"), updated = count("/status/updatedReplicas");
    if (kind == "StatefulSet") {
        return count("/status/readyReplicas") >= wanted &&
               (on_delete || updated >= wanted - count("/spec/updateStrategy/rollingUpdate/partition"));
    }
    return updated >= wanted && count("/status/replicas") <= updated && count("/status/availableReplicas") >= updated;
}

std::string rollout_gap(const Cluster& cluster, const Json& live) {
    if (has_rolled_out(live)) return {};
    Strings labels;
    for (const auto& label : dig(live, "/spec/selector/matchLabels").items())
        labels.push_back(label.key() + "=" + scalar_text(label.value()));
    const std::string reason =
        labels.empty() ? "" : waiting_reason(cluster, text_at(live, "/metadata/namespace"), join(labels, ","));
    return reason.empty() ? "its pods are not ready" : reason;
}

bool is_workload(const Json& object) {
    return text_at(object, "/apiVersion") == "apps/v1" &&
           includes(Strings{"DaemonSet", "Deployment", "StatefulSet"}, text_at(object, "/kind"));
}

std::string waiting_reason(const Cluster& cluster, const std::string& space, const std::string& selector) {
    std::string first;
    for (const auto& pod : cluster.api().list(
             fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}", url_encode(space), url_encode(selector)))) {
        // While an init container waits, the others say only that the pod is initialising.
        for (const auto& trouble : troubles_of(pod)) {
            if (trouble.waiting.empty()) continue;
            const auto detail = fmt::format("the pod {} is in {}: {}", text_at(pod, "/metadata/name"), trouble.waiting,
                                            trouble.message);
            using enum ContainerTrouble::Cause;
            if (trouble.cause == no_image || (trouble.cause == pull_fails && cluster.spec.machine.offline))
                fail("{}\nLoad the image with `kci image load`, or push it to the cluster's registry.", detail);
            if (first.empty()) first = detail;
        }
    }
    return first;
}

std::string object_title(const Json& object) {
    return fmt::format("the {} {}", text_at(object, "/kind"), text_at(object, "/metadata/name"));
}

std::string object_gap(const Cluster& cluster, const Json& awaited) {
    const Json live = cluster.api().get(cluster.api().path_of(awaited));
    if (live.is_null()) return "it does not exist";
    if (awaited.contains("condition") && !meets_condition(live, awaited["condition"]))
        return "it is not " + text_at(awaited, "/condition");
    for (const auto& field : dig(awaited, "/status").items()) {
        const Json& actual = dig(live, (Json::json_pointer("/status") / field.key()).to_string());
        if (scalar_text(actual) != scalar_text(field.value()))
            return fmt::format("its {} is {}, not {}", field.key(), actual.is_null() ? "unset" : scalar_text(actual),
                               scalar_text(field.value()));
    }
    return is_workload(awaited) && !awaited.contains("condition") ? rollout_gap(cluster, live) : "";
}

void await_objects(const Cluster& cluster, const Json& awaited) {
    for (const auto& object : awaited)
        await_no_gap(cluster, object_title(object), [&] { return object_gap(cluster, object); });
}

Json reference_to(const Json& object) {
    return {{"apiVersion", text_at(object, "/apiVersion")},
            {"kind", text_at(object, "/kind")},
            {"metadata",
             {{"name", text_at(object, "/metadata/name")}, {"namespace", text_at(object, "/metadata/namespace")}}}};
}

Json workloads_among(const Json& objects) {
    Json workloads = Json::array();
    for (const auto& object : objects) {
        if (is_workload(object)) workloads.push_back(reference_to(object));
    }
    return workloads;
}

void restart_workloads(const Cluster& cluster, const Json& objects) {
    Json patch;
    patch["spec"]["template"]["metadata"]["annotations"]["kci.kubevirt.io/reload"] = random_hex(8);
    for (const auto& object : objects) {
        if (is_workload(object)) cluster.api().merge_patch(cluster.api().path_of(object), patch);
    }
}

Json references_to(const Json& objects) {
    Json references = Json::array();
    for (const auto& object : objects) references.push_back(reference_to(object));
    return references;
}

Json dropped_objects(const Cluster& cluster, const Json& before, const Json& now) {
    const std::set<Json> unchanged(now.begin(), now.end());
    std::map<std::string, Json> namesakes;
    for (const auto& object : now) namesakes[object_title(object)].push_back(object);
    Json dropped = Json::array();
    for (const auto& object : before) {
        if (!unchanged.contains(object) && !holds_others(object) &&
            !is_among(cluster, object, namesakes[object_title(object)]))
            dropped.push_back(object);
    }
    return dropped;
}

}  // namespace kci
