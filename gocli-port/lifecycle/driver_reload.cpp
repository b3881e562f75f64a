#include "lifecycle/driver_reload.hpp"

#include "base/digest.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "documents/placeholders.hpp"
#include "image/driver_layer.hpp"
#include "image/image_store.hpp"
#include "install/image_delivery.hpp"
#include "install/image_load.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/reset.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

DriverSource amended(DriverSource source, const DriverSource& given) {
    if (given.is_given() && driver_place(given) != driver_place(source)) return given;
    if (!given.values.empty()) source.values = given.values;
    if (!given.set.empty()) source.set = given.set;
    if (!given.space.empty()) source.space = given.space;
    if (!given.images.empty()) source.images = given.images;
    return source;
}

void reload_own(const Cluster& cluster, DriverSource source, const Strings& named_images, OnFailure on_failure) {
    ClusterRecord& record = cluster.record;
    DriverPackage package = read_driver(source, cluster);
    if (named_images.empty()) package.unasked = package.images;
    std::erase(source.images, standard_input);
    const auto remember = [&] {
        record.own_driver = source;
        record.own_driver_missing = false;
        save_record(cluster);
    };
    // With no driver to go back to, `driver reload` alone is to try this one again.
    if (on_failure == OnFailure::retain || (!record.own_driver.is_given() && !cluster.spec.builtin_driver)) remember();
    try {
        in_phase("Reloading the driver", [&] { install_driver(cluster, package, on_failure); });
    } catch (const DriverLost&) {
        record.own_driver_missing = true;
        save_record(cluster);
        if (const auto problem =
                failure_of([&] { install_recorded_driver(cluster.timed_for(Work::repair), OnFailure::undo); }))
            warn(*problem);
        throw;
    }
    remember();
    if (!cluster.spec.builtin_driver) await_devices(cluster);
}

/// The builds to which `reset` or a snapshot may return stay.
void drop_unused_builds(const Cluster& cluster) {
    const ClusterPaths& paths = cluster.paths;
    Strings used{cluster.record.driver_build};
    if (breakage_of([&] { used.push_back(record_as_made(cluster).driver_build); })) return;
    for (const auto& snapshot : list_directory(paths.snapshots())) {
        if (breakage_of([&] { used.push_back(read_record(ClusterPaths{snapshot}.record()).driver_build); })) return;
    }
    for (const auto& file : list_directory(paths.image())) {
        const std::string name = file.filename(), build = name.substr(0, name.find('-'));
        if (name.ends_with(".tar") && is_hex(build, 16) && !includes(used, build)) fs::remove(file);
    }
}

/// Makes the driver that is now built the cluster's, which nodes that are added later get too.
void adopt_driver_build(const Cluster& cluster, const Folders& folders, const fs::path& programs) {
    if (!find_driver_build(programs)) return;
    NodeImage image{.provider_layer = cluster.paths.image()};
    ensure_driver_layer(folders.images(), programs, image);
    for (const auto& name : driver_layer_files)
        link_or_copy(image.driver_layer / name, cluster.paths.driver_file(image.driver_digest, name));
    sync_tree(cluster.paths.image());
    cluster.record.driver_build = image.driver_digest;
    save_record(cluster);
    drop_unused_builds(cluster);
}

void reload_builtin(const Cluster& cluster, const Folders& folders, const fs::path& programs) {
    adopt_driver_build(cluster, folders, programs);
    in_phase("Reloading the driver", [&] {
        std::map<int, std::string> replaced;
        for (const int node : cluster.record.node_numbers())
            replaced[node] = driver_report(cluster.guest(node)).instance;
        load_builtin_driver(cluster);
        Rollout rollout({builtin_driver_objects(cluster.spec)});
        rollout.renews_pods = true;
        rollout.finish(cluster, "the driver's pods");
        // Until then the offer may be that of the process before, which the kubelet is about to withdraw.
        for (const auto& before : replaced) {
            await_no_gap(cluster, "the kubelet to register the driver", [&] {
                const auto report = driver_report(cluster.guest(before.first));
                const bool is_new = !report.boot_id.empty() && report.instance != before.second;
                return is_new && report.registered ? "" : "it is not registered on every node";
            });
        }
        await_devices(cluster);
    });
}

}  // namespace

Json builtin_driver_objects(const GuestSpec& guest) {
    Json objects = Json::array();
    for (const auto& object : guest.manifests) {
        if (is_builtin_plugin(object)) objects.push_back(object);
    }
    return objects;
}

void put_own_manifests(const Cluster& cluster) {
    Rollout({substitute(cluster.spec.manifests, cluster.record.image_variables)}).put(cluster);
}

void load_builtin_driver(const Cluster& cluster, const std::vector<int>& except) {
    std::vector<int> nodes = cluster.record.node_numbers();
    std::erase_if(nodes, [&](int node) { return includes(except, node); });
    for (const auto& name : driver_layer_files) {
        if (cluster.spec.builtin_driver || name != "driver.tar")
            deliver_images(cluster, nodes, cluster.paths.driver_file(cluster.record.driver_build, name), name);
    }
}

void bring_recorded_driver(const Cluster& cluster, const std::string& title, const std::function<void()>& work) {
    if (const auto failure = failure_of([&] { in_phase(title, work); }))
        fail("{}\nThe cluster itself is healthy, and is kept. Mend the driver, and run `kci driver reload`.", *failure);
    cluster.record.own_driver_missing = false;
    save_record(cluster);
}

void install_recorded_driver(const Cluster& cluster, OnFailure on_failure, const std::optional<DriverPackage>& read) {
    if (!cluster.record.own_driver_missing) return;
    bring_recorded_driver(cluster, "Installing your driver", [&] {
        install_driver(cluster.timed_for(Work::start), read ? *read : read_driver(cluster.record.own_driver, cluster),
                       on_failure);
    });
}

void reload_driver(const Cluster& cluster, const DriverSource& given, OnFailure on_failure, const Folders& folders,
                   const fs::path& programs) {
    const DriverSource source = amended(cluster.record.own_driver, given);
    const GuestSpec& guest = cluster.spec;
    if (source.is_given()) {
        if (guest.device_api == DeviceApi::none)
            refuse("this cluster is not for a driver. Make it with KUBEVIRTCI_DRA=true.");
        if (guest.builtin_driver && !cluster.record.own_driver.is_given())
            note(
                "kci's driver goes on offering the devices beside yours. KUBEVIRTCI_DRA_DRIVER=none makes a cluster "
                "without it.");
        return reload_own(cluster, source, given.images, on_failure);
    }
    if (!guest.builtin_driver ||
        !(given.values.empty() && given.set.empty() && given.space.empty() && given.images.empty()))
        refuse(
            "this cluster has no driver of your own to reload. Give the path of your chart, kustomization or "
            "manifests.");
    reload_builtin(cluster, folders, programs);
}

}  // namespace kci
