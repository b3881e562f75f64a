#include "cluster/host_links.hpp"

#include "documents/embedded.hpp"
#include "model/addressing.hpp"
#include "plan/feature.hpp"

namespace kci {
namespace {

/// A node must boot even if it fails, since only a node that runs can be told of a change.
void run_now_and_at_boot(const Guest& guest, const std::string& name, const Strings& arguments) {
    const std::string script = script_command(embedded("templates/host-links/" + name + ".sh"), arguments);
    // Before the features' scripts, of which the NFS server's may need a mount.
    guest.run(
        fmt::format("install /dev/stdin {0}00-{1} && sync {0}00-{1} && (\n{2})", boot_script_folder, name, script),
        fmt::format("#!/bin/bash\n(\n{}) || true\n", script));
}

}  // namespace

void require_host_folders(const ClusterRecord& record) {
    for (const auto& mount : record.mounts) {
        if (std::error_code unseen; !fs::is_directory(mount.host, unseen) || fs::canonical(mount.host) != mount.host)
            fail("the nodes mount {}, which is gone or is now a link. Put the folder back, or run `kci unmount {}`.",
                 mount.host, shell_quote(mount.node));
    }
}

void apply_mounts(const Cluster& cluster, int node) {
    const ClusterRecord& record = cluster.record;
    const bool has_the_server = node == cluster.control_plane() && record.request.contains("--nfs-data");
    Strings arguments{folder_server_address, std::to_string(folder_server_port)};
    const std::string uplink = join(arguments, ":");
    for (const auto& mount : record.mounts)
        append(arguments, {"/" + (mount.is_nfs_export() ? "" : mount.id), mount.node, mount.read_only ? "ro" : "rw"});
    run_now_and_at_boot(cluster.guest(node), "mount", arguments);
    if (!has_the_server) return;
    run_now_and_at_boot(cluster.guest(node), "export", record.exports_host_folder() ? Strings{uplink} : Strings());
    // The folders of templates/addons/nfs/, which the user's may have no room or right for.
    cluster.guest(node).run(fmt::format("cd {} && mkdir -p disk{{1..10}} extraDisk{{1,2}} || true", nfs_export_folder));
}

void relay_services(const Cluster& cluster) {
    Strings arguments{dns_address(cluster_families(cluster.spec.single_stack).front())};
    for (const auto& port : cluster.record.extra_ports) {
        if (!port.service.empty())
            append(arguments, {fmt::format("{}:{}", uplink_address(Family::ipv4), port.guest_port), port.service});
    }
    if (arguments.size() > 1) run_now_and_at_boot(cluster.guest(cluster.control_plane()), "relay", arguments);
}

void attach_host_links(const Cluster& cluster) {
    if (cluster.record.has_had_mounts) cluster.on_each_node(apply_mounts);
    relay_services(cluster);
}

}  // namespace kci
