#include "install/workloads.hpp"

#include <set>
#include "base/digest.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/readiness.hpp"

namespace kci {
namespace {

/// What a registry says that no later attempt will change.
bool is_final_refusal(const std::string& message) {
    const Strings refusals{": not found", "manifest unknown", "pull access denied"};
    return std::any_of(refusals.begin(), refusals.end(),
                       [&](const std::string& text) { return contains(message, text); });
}

/// Its version, or a namespace that is left out or has no effect, does not make it another object.
bool is_among(const Cluster& cluster, const Json& object, const Json& others) {
    return std::any_of(others.begin(), others.end(), [&](const Json& other) {
        if (other.at("kind") != object.at("kind")) return false;
        Json respelt = object;
        respelt["apiVersion"] = other.at("apiVersion");
        return cluster.api().path_of(respelt) == cluster.api().path_of(other);
    });
}

}  // namespace

bool has_rolled_out(const Json& live) {
    const auto count = [&](const std::string& pointer) {
        return dig(live, pointer).is_number() ? dig(live, pointer).get<int>() : 0;
    };
    if (live.is_null() || count("/status/observedGeneration") < count("/metadata/generation")) return false;
    if (text_at(live, "/kind") == "DaemonSet") {
        const int wanted = count("/status/desiredNumberScheduled");
        return count("/status/updatedNumberScheduled") == wanted && count("/status/numberReady") == wanted;
    }
    const int wanted = count("/spec/replicas");
    return count("/status/updatedReplicas") == wanted && count("/status/readyReplicas") == wanted &&
           count("/status/replicas") == wanted;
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
        for (const auto& container : container_statuses(pod)) {
            const std::string reason = text_at(container, "/state/waiting/reason");
            if (reason.empty()) continue;
            const auto detail = fmt::format("the pod {} is in {}: {}", text_at(pod, "/metadata/name"), reason,
                                            text_at(container, "/state/waiting/message"));
            const bool no_image =
                reason == "InvalidImageName" || reason == "ErrImageNeverPull" ||
                (reason == "ImagePullBackOff" && (cluster.spec.machine.offline || is_final_refusal(detail)));
            if (no_image)
                fail("{}\nLoad the image with `kci image load`, or push it to the cluster's registry.", detail);
            if (first.empty()) first = detail;
        }
    }
    return first;
}

Json in_applying_order(Json objects) {
    std::stable_partition(objects.begin(), objects.end(), [](const Json& object) {
        return includes(Strings{"Namespace", "CustomResourceDefinition"}, text_at(object, "/kind"));
    });
    return objects;
}

void apply_manifests(const Cluster& cluster, const Json& objects) { cluster.api().apply(in_applying_order(objects)); }

std::string object_title(const Json& object) {
    return fmt::format("the {} {}", text_at(object, "/kind"), text_at(object, "/metadata/name"));
}

std::string object_gap(const Cluster& cluster, const Json& awaited) {
    const Json live = cluster.api().get(cluster.api().path_of(awaited));
    if (live.is_null()) return "it does not exist";
    if (awaited.contains("condition") && !has_condition(live, awaited["condition"]))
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

bool holds_others(const Json& object) {
    return includes(Strings{"Namespace", "CustomResourceDefinition"}, text_at(object, "/kind"));
}

Json dropped_objects(const Cluster& cluster, const Json& before, const Json& now) {
    const std::set<Json> unchanged(now.begin(), now.end());
    Json dropped = Json::array();
    for (const auto& object : before) {
        if (!unchanged.contains(object) && !holds_others(object) && !is_among(cluster, object, now))
            dropped.push_back(object);
    }
    return dropped;
}

}  // namespace kci
