#include "lifecycle/upgrade_objects.hpp"

#include "cluster/driver_pods.hpp"
#include "cluster/readiness.hpp"
#include "install/rollout.hpp"
#include "install/workloads.hpp"
#include "kube/slices.hpp"
#include "plan/skew.hpp"
#include "supply/package.hpp"

namespace kci {
namespace {

/// By the names that kubectl takes. A release lists nothing for those that it lacks.
const Strings stored_collections{"resourceclaims",  "resourceclaimtemplates",  "deviceclasses",
                                 "resourceclasses", "resourceclaimparameters", "resourceclassparameters",
                                 "resourceslices"};

Json dra_objects(const Cluster& cluster, const std::string& collection) {
    return cluster.api().list(dra_path(cluster.spec.provider.dra_api, collection));
}

bool is_of_dra(const Json& object) { return text_at(object, "/apiVersion").starts_with("resource.k8s.io/"); }

std::string short_name(const Json& object) {
    const std::string space = text_at(object, "/metadata/namespace"), name = text_at(object, "/metadata/name");
    return space.empty() ? name : space + "/" + name;
}

bool is_kcis(const Cluster& cluster, const Json& object) {
    if (cluster.spec.builtin_driver && includes(cluster.spec.offering.drivers(), driver_of_slice(object))) return true;
    return std::ranges::any_of(cluster.spec.manifests, [&](const Json& own) {
        return is_of_dra(own) && short_name(own) == short_name(object);
    });
}

void refuse_if_any(const Strings& objects, const std::string& reason, const std::string& remedy) {
    constexpr std::size_t most_shown = 20;
    if (objects.empty()) return;
    Strings shown = objects;
    shown.resize(std::min(objects.size(), most_shown));
    if (objects.size() > most_shown) shown.push_back(fmt::format("and {} more", objects.size() - most_shown));
    fail("{}:\n{}\nNothing was changed. {}", reason, indent(join(shown, "\n")), remedy);
}

Strings users_objects(const Cluster& cluster, const Strings& collections) {
    Strings names;
    for (const auto& collection : collections) {
        for (const auto& object : dra_objects(cluster, collection)) {
            if (!is_kcis(cluster, object)) names.push_back(collection + " " + short_name(object));
        }
    }
    return names;
}

bool has_dra_gate(const GuestSpec& guest) {
    const Gates& gates = guest.control_plane.gates.at("kube-apiserver");
    return !gates.contains(dra_gate) || gates.at(dra_gate);
}

bool is_served(const Cluster& cluster, const Json& object) {
    const std::string version = text_at(object, "/apiVersion");
    return !contains(version, "/") || !cluster.api().get("/apis/" + version).is_null();
}

/// A minor reads what the next one stores, but not what the one after that has stored.
void store_anew(const Cluster& cluster) {
    for (const auto& collection : stored_collections) {
        for (const auto& object : dra_objects(cluster, collection)) {
            const std::string space = text_at(object, "/metadata/namespace");
            const std::string path = dra_path(cluster.spec.provider.dra_api,
                                              (space.empty() ? "" : "namespaces/" + space + "/") + collection) +
                                     "/" + url_encode(text_at(object, "/metadata/name"));
            const auto problem = breakage_of([&] { cluster.api().merge_patch(path, Json::object()); });
            if (problem && !cluster.api().get(path).is_null()) throw Error(*problem);
        }
    }
}

}  // namespace

void require_objects_fit(const Cluster& cluster, const ClusterRecord& target) {
    constexpr int first_minor_with_taints = 33;
    const Provider &from = cluster.spec.provider, &to = target.guest.provider;
    if (!share_dra(from, to)) {
        refuse_if_any(users_objects(cluster, stored_collections),
                      fmt::format("{} cannot read what {} has stored of DRA", to.name, from.name),
                      "Delete these, with their pods and drivers, and make them again afterwards.");
    }
    if (has_dra_gate(cluster.spec) && !has_dra_gate(target.guest) && !target.request.contains("KUBEVIRTCI_DRA") &&
        from.name != to.name) {
        refuse_if_any(users_objects(cluster, {"resourceclaims"}),
                      fmt::format("{} has DRA off by default, and these need it", to.name),
                      "Set KUBEVIRTCI_DRA=true, or false to go on without them.");
    }
    if (minor_number(to.kubernetes) >= first_minor_with_taints || from.name == to.name) return;
    Strings rules;
    for (const auto& rule : cluster.api().list(dra_path(DraVersion::v1alpha3, "devicetaintrules")))
        rules.push_back("devicetaintrules " + short_name(rule));
    refuse_if_any(rules, fmt::format("{} knows no taints, and would offer the devices of these", to.name),
                  "Delete them first.");
}

void ready_objects(const Cluster& cluster, const GuestSpec& target) {
    const bool dra_lasts = share_dra(cluster.spec.provider, target.provider);
    const auto stays = [&](const Json& object) {
        if (!dra_lasts && (is_of_dra(object) || is_builtin_plugin(object))) return false;
        // Claims may still name a class when the gate is off.
        return is_of_dra(object) || holds_others(object) ||
               std::ranges::any_of(target.manifests, [&](const Json& other) {
                   return object_title(other) == object_title(object) && short_name(other) == short_name(object);
               });
    };
    for (auto object = cluster.spec.manifests.rbegin(); object != cluster.spec.manifests.rend(); ++object) {
        if (stays(*object) || !is_served(cluster, *object)) continue;
        const std::string path = cluster.api().path_of(*object);
        cluster.api().remove(path + "?propagationPolicy=" + (is_workload(*object) ? "Foreground" : "Background"));
        await_no_gap(cluster, object_title(*object) + " to go",
                     [&] { return cluster.api().get(path).is_null() ? "" : "it is still there"; });
    }
    if (!dra_lasts) return cluster.api().remove(dra_path(cluster.spec.provider.dra_api, "resourceslices"));
    if (cluster.spec.provider.name != target.provider.name) store_anew(cluster);
}

void renew_own_objects(const Cluster& cluster, const ClusterRecord& target, bool also_missing) {
    const Json& before = cluster.spec.manifests;
    Json renewed = Json::array();
    for (const auto& object : target.guest.manifests) {
        if (std::find(before.begin(), before.end(), object) == before.end() ||
            (also_missing && cluster.api().get(cluster.api().path_of(object)).is_null()))
            renewed.push_back(object);
    }
    Rollout({substitute(renewed, target.image_variables)}).put(cluster);
}

}  // namespace kci
