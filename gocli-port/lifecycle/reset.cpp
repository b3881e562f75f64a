#include "lifecycle/reset.hpp"

#include "cluster/client_files.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "devices/plugging.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/saving.hpp"
#include "lifecycle/starts.hpp"
#include "request/doctor.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

ClusterRecord record_as_made(const Cluster& cluster) {
    if (fs::exists(cluster.paths.first_record())) return read_record(cluster.paths.first_record());
    // An older kci kept none.
    ClusterRecord made = cluster.record;
    made.nodes.clear();
    for (int node = 1; node <= made.guest.nodes; ++node) made.nodes.push_back(new_node_record(made.guest, node));
    return made;
}

/// What only the origin holds, and a cold start cannot bring back. Empty if there is no such thing.
std::string only_in_origin(const ClusterRecord& made) {
    if (!made.forked_from.empty()) return "the workloads that it was forked with";
    // The released kci recorded these two only as settings.
    const bool addons = !made.addons.empty() || made.request.contains("KUBEVIRT_DEPLOY_CDI") ||
                        made.request.contains("KUBEVIRT_WITH_MULTUS");
    return addons ? "its add-ons" : "";
}

void require_resettable(const Cluster& cluster, const ClusterRecord& made) {
    if (made.forked_from.empty() && made.own_driver.is_given()) read_driver(made.own_driver, cluster);
    const auto origin = SavedImage::lease(cluster.paths.origin());
    if (const std::string irreplaceable = only_in_origin(made); !irreplaceable.empty()) {
        const auto problem = breakage_of([&] {
            if (!origin) fail("its start was not saved");
            origin->check_whole();
        });
        if (problem) {
            fail(
                "cannot reset {}: {}, and nothing else holds {}. Nothing was changed. Run `kci down`, and make it "
                "again.",
                made.name, *problem, irreplaceable);
        }
    }
    if (fs::exists(cluster.paths.pki()) || origin) return;
    if (const auto trouble = cluster.vm(1).trouble()) fail("cannot read the cluster's CA: {}", trouble->text());
    fetch_pki(cluster);
}

/// kubeadm keeps a CA that it finds, and so every copy of the kubeconfig stays good.
void make_again(const Cluster& cluster) {
    kill_machines(cluster);
    cluster.log_in_as(cluster.paths);
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : node.devices) delete_disk(cluster.paths.root, node.number, device);
    }
    const std::string pki = read_file(cluster.paths.pki()), admin = read_file(cluster.paths.admin_conf());
    start_cold(cluster, {},
               {{"/etc/kubernetes/pki/ca.crt", cluster.tls_identity().authority},
                {"/etc/kubernetes/pki/ca.key", pki.substr(pki.rfind("-----BEGIN"))}});
    cluster.guest(1).run("chmod 600 /etc/kubernetes/pki/ca.key");
    write_file(cluster.paths.admin_conf(), admin);
    make_own(cluster.afresh(), Keys::as_stored);
}

}  // namespace

void start_from_origin(const Cluster& cluster, const HostFacts& host) {
    const SavedImage origin = SavedImage::lease(cluster.paths.origin()).value();
    cluster.log_in_as({origin.folder});
    bool resumed = false;
    in_phase("Restoring the cluster", [&] {
        restore_disks(cluster, origin, [] {});
        if (!origin.contents.memory) return origin.check_mapped_files();
        const auto obstacle = breakage_of([&] { resume_saved(cluster, origin, host, Plugging::at_once); });
        resumed = !obstacle;
        if (resumed) return;
        kill_machines(cluster);
        origin.check_mapped_files();
        note("Booting from the saved disks, because the memory does not load: " + *obstacle);
        restore_disks(cluster, origin, [] {});
    });
    if (!resumed) in_phase("Booting the nodes", [&] { start_nodes(cluster); });
    save_record(cluster);
    make_own(cluster, Keys::as_stored);
    resumed ? check_restored(cluster) : await_usable(cluster);
}

void reset_cluster(const Cluster& cluster) {
    ClusterRecord& record = cluster.record;
    const ClusterRecord made = record_as_made(cluster);
    require_resettable(cluster, made);
    if (cluster.running_nodes() < std::ssize(made.nodes)) require_memory(cluster, made.node_numbers());
    record.stage = Stage::running;
    record.own_driver = made.own_driver;
    set_pending(cluster, Operation{Operation::Kind::reset});
    kill_machines(cluster);
    adopt_nodes(cluster, made);
    const HostFacts host = adapt_to_host(cluster);
    if (!fs::exists(cluster.paths.origin())) {
        note("Starting cold, because the start of this cluster was not saved.");
        make_again(cluster);
    } else {
        try {
            start_from_origin(cluster, host);
        } catch (const Damaged& damage) {
            if (!only_in_origin(made).empty()) throw;
            note(fmt::format("Starting cold, because {}.", damage.what()));
            discard_directory(cluster.paths.origin());
            make_again(cluster.afresh());
        }
    }
    write_client_files(cluster);
    const std::string nfs_data = made.request.contains("--nfs-data") ? made.request.at("--nfs-data") : "";
    if (made.forked_from.empty() && fs::exists(nfs_data)) add_nfs_data(cluster, nfs_data);
    record.own_driver_missing = made.forked_from.empty() && made.own_driver.is_given();
    set_pending(cluster, std::nullopt);
    install_recorded_driver(cluster, OnFailure::undo);
}

}  // namespace kci
