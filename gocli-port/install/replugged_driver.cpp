#include "install/replugged_driver.hpp"

#include "base/digest.hpp"
#include "cluster/driver_pods.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "install/driver_rollout.hpp"
#include "install/workloads.hpp"
#include "kube/slices.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string offer_of(const Cluster& cluster) {
    std::set<std::string> offer;
    for (const auto& device :
         offered_devices(cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices")))) {
        if (!device.tainted) offer.insert(join({device.id.driver, device.id.pool, device.id.name}, "/"));
    }
    return short_digest(Json(offer).dump());
}

std::string digest_of_nodes(const Cluster& cluster, const std::string& command) {
    Strings answers;
    for (const int node : cluster.record.node_numbers()) answers.push_back(cluster.guest(node).run(command));
    return short_digest(Json(answers).dump());
}

std::string device_numbers(const Cluster& cluster) {
    return digest_of_nodes(cluster,
                           "shopt -s nullglob; cd /sys/bus/pci/devices; "
                           "stat --format %N . */{iommu_grou[p],nvme/*} && tail -v /dev/null */net/*/ifindex");
}

Json driver_workloads(const Cluster& cluster) { return workloads_among(InstalledDriver::read(cluster).objects); }

std::string set_up_of_devices(const Cluster& cluster) {
    return digest_of_nodes(cluster, embedded("gocli-port/devices/set-up.sh"));
}

std::string containers_of_driver(const Cluster& cluster) {
    std::set<std::string> running;
    for (const auto& workload : driver_workloads(cluster)) {
        for (const auto& pod : pods_of(cluster, cluster.api().get(cluster.api().path_of(workload)))) {
            for (const auto& status : container_statuses(pod)) {
                if (dig(status, "/ready") == true) running.insert(text_at(status, "/containerID"));
            }
        }
    }
    return short_digest(Json(running).dump());
}

bool comes_true(const Cluster& cluster, Duration patience, const std::function<bool()>& seen) {
    const Deadline brief = cluster.deadline.renewed(patience);
    bool happened = false;
    await_no_gap(cluster, "the driver", [&] { return (happened = seen()) || brief.expired() ? "" : "it is busy"; });
    return happened;
}

}  // namespace

BeforeDriver::BeforeDriver(const Cluster& cluster) : set_up_(set_up_of_devices(cluster)) {
    for (const auto& plugin : plugin_daemon_sets(cluster)) plugins_.push_back(qualified_name(plugin));
}

std::string BeforeDriver::obstacle_to_unplugging(const Cluster& cluster) const {
    if (set_up_of_devices(cluster) != set_up_) return "it has set its devices up, which a warm start would undo.";
    const Json own = driver_workloads(cluster);
    for (const auto& plugin : plugin_daemon_sets(cluster)) {
        if (includes(plugins_, qualified_name(plugin))) continue;
        const auto is_it = [&](const Json& known) { return object_title(known) == object_title(plugin); };
        if (std::none_of(own.begin(), own.end(), is_it)) return object_title(plugin) + " is made by an operator.";
        if (pods_of(cluster, plugin).empty()) return object_title(plugin) + " has no pod yet.";
    }
    return {};
}

DriverState state_of_driver(const Cluster& cluster) {
    return {offer_of(cluster), containers_of_driver(cluster), device_numbers(cluster)};
}

bool withdraws_devices(const Cluster& cluster, const DriverState& before) {
    return !hot_plugged(cluster.spec.devices).empty() &&
           comes_true(cluster, 3s, [&] { return offer_of(cluster) != before.offer; });
}

bool settle_replugged_driver(const Cluster& cluster, const DriverState& before) {
    // One that follows the devices learns their new numbers.
    const auto is_as_before = [&] {
        return offer_of(cluster) == before.offer &&
               (before.follows_plugging || device_numbers(cluster) == before.numbers);
    };
    if (comes_true(cluster, before.follows_plugging ? 10s : 2s, is_as_before) &&
        containers_of_driver(cluster) == before.containers)
        return true;
    note("Replacing your driver's pods, because its devices were plugged in anew and it has not followed.");
    DriverRollout rollout(cluster, driver_workloads(cluster));
    rollout.renew_old_pods(cluster, {});
    rollout.await(cluster);
    return false;
}

}  // namespace kci
