#include "cluster/host_links.hpp"

#include "documents/embedded.hpp"
#include "model/addressing.hpp"
#include "plan/feature.hpp"

namespace kci {
namespace {

/// A node must boot even if it fails, since only a node that runs can be told of a change.
void run_now_and_at_boot(const Guest& guest, const std::string& name, const Strings& arguments) {
    const std::string script = script_command(embedded("templates/host-links/" + name + ".sh"), arguments);
    // Before the features' scripts, which may need a mount.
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
    Strings arguments{folder_server_address, std::to_string(folder_server_port)};
    for (const auto& mount : cluster.record.mounts)
        append(arguments, {mount.id, mount.node, mount.read_only ? "ro" : "rw"});
    run_now_and_at_boot(cluster.guest(node), "mount", arguments);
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
