#include "lifecycle/starts.hpp"

#include "cluster/bootstrap.hpp"
#include "cluster/gates.hpp"
#include "cluster/identity.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/node_setup.hpp"
#include "lifecycle/reconciler.hpp"
#include "system/progress.hpp"

namespace kci {

void start_cold(const Cluster& cluster, const Strings& container_images, FileTree more_files) {
    more_files.merge(first_boot_files());
    const GuestSpec& guest = cluster.spec;
    const Json& variables = cluster.record.image_variables;
    const std::vector<int> nodes = cluster.record.node_numbers();
    cluster.login.expect_server_name(common_server_name);
    in_phase(guest.nodes == 1 ? "Booting node01" : fmt::format("Booting {} nodes", guest.nodes), [&] {
        ensure_hub(cluster);
        cluster.on_each_node([&](const Cluster& job, int node) {
            NodeFiles files(guest, node, variables);
            if (node == cluster.control_plane()) files.by_path.insert(more_files.begin(), more_files.end());
            boot_new_node(job, node, files.by_path);
            bring_to_its_release(job, node);
        });
        save_record(cluster);
    });
    in_phase("Starting etcd and the API server", [&] { init_api_server(cluster, container_images); });
    in_phase("Starting the controllers", [&] {
        init_controllers(cluster);
        put_own_manifests(cluster);
    });
    if (guest.nodes > 1)
        in_phase(guest.control_planes > 1 ? "Joining the other nodes" : "Joining the workers",
                 [&] { join_nodes(cluster, nodes); });
    in_phase("Reading the feature gates", [&] {
        register_nodes(cluster, nodes);
        require_gates(read_gates(cluster));
    });
    in_phase("Waiting for DNS" + std::string(guest.builtin_driver ? " and the driver" : ""), [&] {
        // The API server builds this document when it is first asked, which would hold up the user's first kubectl or
        // helm.
        cluster.api().get_text("/openapi/v2");
        await_driver(cluster);
        await_workloads(cluster);
    });
}

void make_own(const Cluster& cluster, Keys keys) {
    const Devices devices = hot_plugged(cluster.spec.devices);
    in_phase("Making keys" + (devices.empty() ? "" : " and plugging in " + title_of(devices)), [&] {
        personalise(cluster, keys);
        attach_devices(cluster);
        await_api(cluster);
    });
}

void check_restored(const Cluster& cluster) {
    in_phase("Checking nodes and DNS", [&] { await_workloads(cluster); });
}

}  // namespace kci
