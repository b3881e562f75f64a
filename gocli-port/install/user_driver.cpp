#include "install/user_driver.hpp"

#include "base/shell.hpp"
#include "cluster/driver_pods.hpp"
#include "install/driver_rollout.hpp"
#include "install/helm_release.hpp"
#include "install/workloads.hpp"
#include "model/image_name.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string hook_events(const Json& object) { return text_at(object, "/metadata/annotations/helm.sh~1hook"); }

/// Whether the object is sure to make a pod at once.
bool runs_at_once(const Json& object) {
    const Json& pod = dig(object, "/spec/template/spec");
    const std::string events = hook_events(object);
    if (pod.contains("nodeSelector") || pod.contains("affinity") || dig(object, "/spec/replicas") == 0) return false;
    return events.empty() ? is_workload(object) : contains(events, "install");
}

/// Offline, it stands in for every other registry.
bool is_in_own_registry(const Cluster& cluster, const ImageName& image) {
    const std::string url = fmt::format("http://registry:5000/v2/{}/manifests/{}", image.repository,
                                        image.digest.empty() ? image.tag : image.digest);
    const std::string accepted =
        "Accept: application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
    constexpr int error_status = 22;
    return cluster.guest(cluster.control_plane())
               .try_run(shell_join({"curl", "--noproxy", "*", "--fail", "--head", "--header", accepted, url}))
               .status != error_status;
}

Strings images_on_nodes(const Cluster& cluster) {
    Strings names;
    for (const int node : cluster.record.node_numbers())
        append(
            names,
            split(cluster.guest(node).run(script_command(runtime_called(cluster.spec.runtime).list_images, {})), '\n'));
    return names;
}

/// Before the running driver is touched.
void require_images(const Cluster& cluster, const Json& objects, const Strings& loaded) {
    for (const auto& object : objects) {
        for (const auto& container : runs_at_once(object) ? containers_of(object) : Json()) {
            const auto image = ImageName::parse(text_at(container, "/image"));
            const bool may_pull = text_at(container, "/imagePullPolicy") != "Never";
            if (!image || includes(loaded, image->in_full())) continue;
            if (may_pull && !cluster.spec.machine.offline && image->registry != "localhost") continue;
            if (includes(images_on_nodes(cluster), image->in_full()) ||
                (may_pull && is_in_own_registry(cluster, *image)))
                continue;
            fail(
                "no node has the image {} of {}, and none can pull it.\nLoad the image with `kci image load` or "
                "--image, put its "
                "archive beside the driver, or push it to the cluster's registry.",
                text_at(container, "/image"), object_title(object));
        }
    }
}

void remove_all_but(const Cluster& cluster, const Json& objects, const Json& kept) {
    for (const auto& object : dropped_objects(cluster, objects, kept))
        cluster.api().remove(cluster.api().path_of(object));
}

/// What each living pod is to run, and what it does run.
std::map<std::string, Json> builds_in(const Json& pods) {
    std::map<std::string, Json> builds;
    for (const auto& pod : pods) {
        if (!dig(pod, "/metadata/deletionTimestamp").is_null()) continue;
        Json& own = builds[text_at(pod, "/metadata/uid")] = dig(pod, "/spec/containers");
        for (const auto& status : container_statuses(pod)) own.push_back(dig(status, "/imageID"));
    }
    return builds;
}

class DriverChange {
  public:
    DriverChange(const Cluster& cluster, const DriverPackage& package)
        : package_(package), before_(InstalledDriver::read(cluster)) {
        if (const Chart* chart = package.chart())
            std::tie(after_.release, after_.space) = std::tie(chart->release().name, chart->release().space);
        for (const auto& object : package.expected()) {
            if (!is_hook(object) || package.chart() == nullptr) after_.objects.push_back(reference_to(object));
        }
    }

    void run(const Cluster& cluster) {
        // A chart that only the cluster can render is taken to have the workloads of the last one.
        DriverRollout rollout(cluster, workloads_among(after_.objects.empty() ? before_.objects : after_.objects));
        Strings loaded;
        bool same_objects = false;
        cluster.at_once({[&](const Cluster& job) { loaded = builds_.load(job, package_, rollout.old_pods()); },
                         [&](const Cluster& job) { same_objects = has_same_objects(job); }});
        require_images(cluster, package_.expected(), loaded);
        rollout.note_newcomers(cluster);
        if (!same_objects) make_room(cluster);
        old_pods_ = rollout.old_pods();
        if (!same_objects) {
            put_package(cluster);
            rollout.follow(workloads_among(after_.objects));
            after_.write(cluster);
        }
        rollout.renew_old_pods(cluster, builds_);
        rollout.await(cluster);
    }

    void undo(const Cluster& cluster) const {
        if (old_pods_.is_null()) return builds_.restore_overwritten(cluster);
        builds_.restore(cluster);
        // Those of a driver that an older kci installed are recorded nowhere.
        DriverRollout rollout(cluster, workloads_among(replaced_ ? *replaced_ : before_.objects));
        if (revision_) return_to_revision(cluster, package_.chart()->release(), *revision_);
        if (replaced_) {
            remove_all_but(cluster, applied_, references_to(*replaced_));
            Rollout({*replaced_}).put(cluster);
        }
        before_.write(cluster);
        if (old_pods_.empty() || has_removed_earlier || builds_in(rollout.old_pods()) == builds_in(old_pods_)) return;
        rollout.renew_old_pods(cluster, {});
        rollout.await(cluster);
    }

    bool has_removed_earlier = false;

  private:
    /// A chart is upgraded in any case, because its hooks must run.
    [[nodiscard]] bool has_same_objects(const Cluster& cluster) const {
        if (package_.chart() != nullptr || !before_.release.empty() || before_.objects != after_.objects) return false;
        const Json objects = in_applying_order(package_.objects);
        bool same = false;
        // An object that the server refuses is reported when it is applied.
        breakage_of([&] {
            same = std::all_of(objects.begin(), objects.end(),
                               [&](const Json& object) { return cluster.api().is_applied(object); });
        });
        return same;
    }

    void make_room(const Cluster& cluster) {
        // Helm would refuse the objects that two releases have in common.
        if (before_.objects.empty() || (before_.release == after_.release && before_.space == after_.space)) return;
        has_removed_earlier = true;
        if (before_.release.empty()) {
            remove_all_but(cluster, before_.objects, Json::array());
        } else {
            uninstall(cluster, {before_.release, before_.space});
        }
        before_ = {};
        before_.write(cluster);
    }

    void put_package(const Cluster& cluster) {
        Rollout rollout(package_);
        // A driver's pods are privileged, and must be let in under KUBEVIRT_PSA too.
        rollout.namespace_labels["pod-security.kubernetes.io/enforce"] = "privileged";
        for (const auto& object : package_.expected())
            rollout.namespaces.push_back(text_at(object, "/metadata/namespace"));
        if (const Chart* chart = package_.chart()) {
            revision_ = deployed_revision(cluster, chart->release());
            rollout.put(cluster);
            after_.objects = rollout.installed();
            return;
        }
        replaced_ = Json::array();
        rollout.before_applying = [&](const Json& object) {
            remember(cluster, object);
            applied_.push_back(reference_to(object));
        };
        rollout.put(cluster);
        for (const auto& object : dropped_objects(cluster, before_.objects, applied_)) remember(cluster, object);
        remove_all_but(cluster, before_.objects, applied_);
    }

    void remember(const Cluster& cluster, const Json& object) {
        Json live = cluster.api().get(cluster.api().path_of(object));
        if (live.is_null() || holds_others(live)) return;
        live.erase("status");
        for (const char* key : {"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"})
            live["metadata"].erase(key);
        live["metadata"].update(reference_to(object).at("metadata"));
        replaced_->push_back(std::move(live));
    }

    const DriverPackage& package_;
    InstalledDriver before_, after_;
    // What `undo` needs. Each is set before the step that it undoes.
    DriverBuilds builds_;
    std::optional<int> revision_;
    std::optional<Json> replaced_;
    Json applied_ = Json::array(), old_pods_;
};

}  // namespace

DriverPackage read_driver(const DriverSource& source, const Cluster& cluster) {
    return read_driver(source, cluster.spec.provider, cluster.paths.kubectl(), {cluster.asked.downloads});
}

void install_driver(const Cluster& cluster, const DriverPackage& package, OnFailure on_failure) {
    DriverChange change(cluster, package);
    try {
        change.run(cluster);
    } catch (const Interrupted&) {
        throw;
    } catch (const std::exception& error) {
        if (on_failure == OnFailure::retain) throw;
        if (const auto problem = failure_of([&] { change.undo(cluster.timed_for(Work::repair)); }))
            warn("the driver could not be put back as it was: " + *problem);
        if (change.has_removed_earlier) throw DriverLost(error.what());
        throw;
    }
}

void await_installed_driver(const Cluster& cluster) {
    await_objects(cluster, workloads_among(InstalledDriver::read(cluster).objects));
}

}  // namespace kci
