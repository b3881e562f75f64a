#include "install/rollout.hpp"

#include <set>

#include "cluster/readiness.hpp"
#include "install/helm_release.hpp"
#include "install/workloads.hpp"

namespace kci {
namespace {

/// Server-side apply needs no program, and no copy of a large object in an annotation. It is stricter than plain
/// `kubectl apply` in a few things, such as a name that stands twice in a list, and then kubectl has the last word.
void apply_object(const Cluster& cluster, const Json& object, const std::string& manager) {
    try {
        return cluster.api().apply(Json::array({object}), manager);
    } catch (const Error& error) {
        if (!contains(error.what(), "failed to create typed") && !contains(error.what(), "managedFields must be nil"))
            throw;
    }
    const Outcome outcome =
        run({.argv = {cluster.paths.kubectl(), "apply", "--kubeconfig", cluster.paths.kubeconfig(), "--cache-dir",
                      cluster.paths.root / "kubectl-cache", "--field-manager", manager, "--filename=-"},
             .input = object.dump()},
            cluster.deadline.tick({"`kubectl apply`"}));
    if (outcome.status != 0) fail_as_the_server_did("`kubectl apply` of " + object_title(object), outcome);
}

void make_namespace(const Cluster& cluster, const std::string& space, const Json& labels, const Chart* defined_by) {
    if (space.empty() || !cluster.api().get("/api/v1/namespaces/" + url_encode(space)).is_null()) return;
    Json metadata{{"name", space}};
    if (defined_by != nullptr) {
        // Helm needs it before the release, and takes over only what is marked as the release's.
        metadata["labels"]["app.kubernetes.io/managed-by"] = "Helm";
        metadata["annotations"] = {{"meta.helm.sh/release-name", defined_by->release().name},
                                   {"meta.helm.sh/release-namespace", space}};
    } else {
        metadata["labels"] = labels;
    }
    cluster.api().create("/api/v1/namespaces", {{"metadata", metadata}});
}

bool defines_namespace(const Json& objects, const std::string& space) {
    return std::any_of(objects.begin(), objects.end(), [&](const Json& object) {
        return text_at(object, "/kind") == "Namespace" && text_at(object, "/metadata/name") == space;
    });
}

}  // namespace

Json in_applying_order(Json objects) {
    std::stable_partition(objects.begin(), objects.end(), holds_others);
    return objects;
}

Rollout::Rollout(const Package& package, std::string manager)
    : charts_(package.charts), manager_(std::move(manager)), objects_(in_applying_order(package.objects)) {}

void Rollout::make_namespaces(const Cluster& cluster) const {
    const auto is_defined = [&](const std::string& space) {
        return defines_namespace(objects_, space) ||
               std::any_of(charts_.begin(), charts_.end(),
                           [&](const Chart& chart) { return defines_namespace(chart.expected, space); });
    };
    for (const auto& chart : charts_) {
        const std::string& space = chart.release().space;
        if (!defines_namespace(objects_, space))
            make_namespace(cluster, space, namespace_labels,
                           defines_namespace(chart.expected, space) ? &chart : nullptr);
    }
    for (const auto& space : std::set(namespaces.begin(), namespaces.end())) {
        if (!is_defined(space)) make_namespace(cluster, space, namespace_labels, nullptr);
    }
}

void Rollout::put(const Cluster& cluster) {
    if (!has_namespaces_) make_namespaces(cluster);
    has_namespaces_ = true;
    for (; put_ < objects_.size(); ++put_) {
        const Json& object = objects_[put_];
        Json added = Json::array({object});
        if (is_chart_entry(object)) {
            added = install_chart(cluster, charts_.at(object.at("index")));
        } else {
            if (before_applying) before_applying(object);
            apply_object(cluster, object, manager_);
        }
        if (renews_pods) restart_workloads(cluster, added);
        for (const auto& one : added) installed_.push_back(reference_to(one));
    }
}

Json Rollout::awaited() const {
    Json all = workloads_among(installed_);
    for (const auto& object : also_awaited) all.push_back(object);
    return all;
}

std::string Rollout::advance(const Cluster& cluster) {
    try {
        put(cluster);
        for (const Json all = awaited(); seen_ready_ < all.size(); ++seen_ready_) {
            const Json& object = all[seen_ready_];
            if (const std::string gap = object_gap(cluster, object); !gap.empty())
                return fmt::format("{}: {}{}", object_title(object), gap,
                                   is_workload(object) ? "" : other_pods(cluster));
        }
    } catch (const TransportError& error) {
        return error.what();  // as from a webhook that has yet to start
    } catch (const NotServed& error) {
        // Only a program can still define the kind.
        const auto has_workload = [](const Json& objects) {
            return std::any_of(objects.begin(), objects.end(), is_workload);
        };
        if (!has_workload(objects_) && !has_workload(awaited())) throw;
        return error.what();
    }
    return {};
}

void Rollout::finish(const Cluster& cluster, const std::string& what) {
    await_no_gap(cluster, what, [&] { return advance(cluster); });
}

std::string Rollout::other_pods(const Cluster& cluster) const {
    for (const auto& space : installed_) {
        if (text_at(space, "/kind") != "Namespace") continue;
        const std::string reason = waiting_reason(cluster, text_at(space, "/metadata/name"), "");
        if (!reason.empty()) return "; " + reason;
    }
    return {};
}

}  // namespace kci
