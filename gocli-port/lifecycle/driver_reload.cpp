#include "lifecycle/driver_reload.hpp"

#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "guest/container_images.hpp"
#include "image/driver_layer.hpp"
#include "image/image_store.hpp"
#include "install/user_driver.hpp"
#include "lifecycle/reconciler.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

void reload_own(const Cluster& cluster, const std::string& path) {
    std::string& own = cluster.record.own_driver;
    if (!path.empty()) own = fs::absolute(path);
    if (own.empty())
        refuse("this cluster has no driver to reload. Give the path of your manifests and image archives.");
    const UserDriver driver = read_user_driver(own);
    save_record(cluster);
    in_phase("Reloading the driver", [&] {
        install_user_driver(cluster, driver, true);
        await_devices(cluster);
    });
}

void reload_builtin(const Cluster& cluster, const Folders& folders, const fs::path& programs) {
    const fs::path own_image = cluster.paths.image();
    NodeImage image{.provider_layer = own_image};
    ensure_driver_layer(folders.images(), programs, image);
    const bool rebuilt = image.driver_layer != own_image;
    for (const auto& name : driver_layer_files) {
        // Nodes that are added later take their images from here.
        if (rebuilt) link_or_copy(image.driver_layer / name, own_image / name);
    }
    in_phase("Reloading the driver", [&] {
        std::map<int, std::string> replaced;
        for (const int node : cluster.record.node_numbers())
            replaced[node] = driver_report(cluster.guest(node)).instance;
        load_builtin_driver(cluster);
        install_user_driver(cluster, {.objects = builtin_driver_objects(cluster.spec)}, true);
        // Until then the offer may be that of the process before, which the kubelet is about to withdraw.
        for (const auto& before : replaced) {
            await_no_gap(cluster, "the kubelet to register the driver", [&] {
                const auto report = driver_report(cluster.guest(before.first));
                // The driver of an old imported image tells neither.
                const bool is_new = report.instance != before.second || (!rebuilt && before.second.empty());
                return !report.boot_id.empty() && is_new && report.registered ? ""
                                                                              : "it is not registered on every node";
            });
        }
        await_devices(cluster);
    });
}

}  // namespace

Json builtin_driver_objects(const GuestSpec& guest) {
    Json objects = Json::array();
    for (const auto& object : guest.manifests) {
        if (text_at(object, "/kind") == "DaemonSet") objects.push_back(object);
    }
    return objects;
}

void load_builtin_driver(const Cluster& cluster, const std::vector<int>& except) {
    cluster.on_each_node([&](const Cluster& job, int node) {
        for (const auto& name : driver_layer_files) {
            if (!includes(except, node) && (job.spec.builtin_driver || name != "driver.tar"))
                load_image_archive(job.guest(node), runtime_called(job.spec.runtime), job.paths.image() / name);
        }
    });
}

void reload_driver(const Cluster& cluster, const std::string& path, const Folders& folders, const fs::path& programs) {
    if (!path.empty() && (cluster.spec.builtin_driver || cluster.spec.device_api == DeviceApi::none)) {
        refuse(
            "this cluster is not for a driver of your own. Make it with KUBEVIRTCI_DRA=true and "
            "KUBEVIRTCI_DRA_DRIVER=none.");
    }
    if (cluster.spec.builtin_driver) return reload_builtin(cluster, folders, programs);
    reload_own(cluster, path);
}

}  // namespace kci
