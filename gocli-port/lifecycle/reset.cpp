#include "lifecycle/reset.hpp"

#include "cluster/client_files.hpp"
#include "cluster/host_links.hpp"
#include "cluster/plugging.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/starts.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// What only the origin holds, and a cold start cannot bring back. Empty if there is no such thing.
std::string only_in_origin(const ClusterRecord& made) {
    if (!made.forked_from.empty()) return "the workloads that it was forked with";
    return made.addons.empty() ? "" : "its add-ons";
}

/// An earlier kci copied the folder of --nfs-data into node01, where a reset drops it.
void mount_copied_nfs_data(const Cluster& cluster, ClusterRecord made) {
    ClusterRecord& record = cluster.record;
    const auto folder = record.request.find("--nfs-data");
    if (record.exports_host_folder() || made.exports_host_folder() || !record.forked_from.empty() ||
        folder == record.request.end() || !fs::is_directory(folder->second))
        return;
    record.mounts.push_back({folder->second, nfs_export_folder});
    record.adopt_mounts();
    note(fmt::format("From now on the cluster writes to {}, and not to a copy of it.", printable(folder->second)));
    save_record(cluster);
    made.mounts = record.mounts;  // so that an `unmount` lasts
    write_record(cluster.paths.first_record(), made);
}

void require_resettable(const Cluster& cluster, const ClusterRecord& made) {
    require_host_folders(cluster.record);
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
    if (const auto trouble = cluster.vm(cluster.control_plane()).trouble())
        fail("cannot read the cluster's CA: {}", trouble->text());
    fetch_pki(cluster);
}

/// kubeadm keeps a CA that it finds, and so every copy of the kubeconfig stays good.
void make_again(const Cluster& cluster, const Rewind& back) {
    rewind(cluster, back);
    discard_directory(cluster.paths.origin());
    adapt_to_host(cluster);
    cluster.login.keys = cluster.paths;
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : node.devices) delete_disk(cluster.paths.root, node.number, device);
    }
    const std::string pki = read_file(cluster.paths.pki()), admin = read_file(cluster.paths.admin_conf());
    start_cold(cluster, {},
               {{"/etc/kubernetes/pki/ca.crt", cluster.tls_identity().authority},
                {"/etc/kubernetes/pki/ca.key", pki.substr(pki.rfind("-----BEGIN"))}});
    cluster.guest(cluster.control_plane()).run("chmod 600 /etc/kubernetes/pki/ca.key");
    write_file(cluster.paths.admin_conf(), admin);
    make_own(cluster.timed_for(Work::start), Keys::as_stored);
}

}  // namespace

ClusterRecord record_as_made(const Cluster& cluster) {
    if (fs::exists(cluster.paths.first_record())) return read_record(cluster.paths.first_record());
    // A cluster that was made at version 1 of the record has none.
    ClusterRecord made = cluster.record;
    made.nodes.clear();
    made.driver_build.clear();
    for (int node = 1; node <= made.guest.nodes; ++node) made.nodes.push_back(new_node_record(made.guest, node));
    return made;
}

void start_from_origin(const Cluster& cluster, const std::optional<Rewind>& back) {
    const SavedImage origin = SavedImage::lease(cluster.paths.origin()).value();
    cluster.login.keys = {origin.folder};
    Restored restored{};
    in_phase("Restoring the cluster", [&] {
        restored =
            restore(cluster, origin,
                    {.rewind = back, .plugging = Plugging::at_once, .if_memory_fails = IfMemoryFails::keep_the_disks});
    });
    if (restored == Restored::disks) in_phase("Booting the nodes", [&] { start_nodes(cluster); });
    save_record(cluster);
    make_own(cluster, Keys::as_stored);
    restored == Restored::memory ? check_restored(cluster) : await_usable(cluster);
}

void reset_cluster(const Cluster& cluster) {
    const ClusterRecord made = record_as_made(cluster);
    require_resettable(cluster, made);
    mount_copied_nfs_data(cluster, made);
    Rewind back{made, {Operation::Kind::reset}};
    back.contents.own_driver_missing = made.forked_from.empty() && made.own_driver.is_given();
    try {
        if (!fs::exists(cluster.paths.origin())) fail<Damaged>("the start of this cluster was not saved");
        start_from_origin(cluster, back);
    } catch (const Damaged& damage) {
        if (!only_in_origin(made).empty()) throw;
        note(fmt::format("Starting cold, because {}.", damage.what()));
        make_again(cluster.timed_for(Work::start), back);
    }
    write_client_files(cluster);
    attach_host_links(cluster);
    set_pending(cluster, std::nullopt);
    install_recorded_driver(cluster, OnFailure::undo);
}

}  // namespace kci
