#include "lifecycle/host_links.hpp"

#include <re2/re2.h>

#include "cluster/host_links.hpp"
#include "cluster/machines.hpp"
#include "lifecycle/reconciler.hpp"
#include "plan/host_links.hpp"
#include "request/host_folders.hpp"
#include "settings/link_values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Above those that the node's kernel and NodePorts take.
constexpr int first_relay_port = 61000;

void require_uplinks(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) {
        if (cluster.vm(node).uplink_state() == Vm::UplinkState::none)
            fail("an earlier kci started {}. Run `kci stop` and `kci start` first.", cluster.vm(node).name());
    }
}

/// A node that is stopped or paused learns of it when it starts.
void take_back_mounts(const Cluster& cluster) {
    save_record(cluster);
    cluster.on_each_node([](const Cluster& job, int node) {
        if (!has_live_guest(job.vm(node)) || job.vm(node).uplink_state() == Vm::UplinkState::none) return;
        // The node writes out what it holds first, but loses the folder whatever it does.
        const auto problem =
            job.record.stage == Stage::running ? failure_of([&] { apply_mounts(job, node); }) : std::nullopt;
        ensure_uplink(job.timed_for(Work::repair), node);
        if (problem)
            warn(fmt::format("{} has lost the folder, but could not unmount it: {}", job.vm(node).name(), *problem));
    });
}

const Json& chosen_port(const Json& service, const std::string& name, const std::string& wanted) {
    Strings offered;
    std::vector<const Json*> fitting;
    for (const auto& port : dig(service, "/spec/ports")) {
        if (port.value("protocol", "TCP") != "TCP") continue;
        offered.push_back(text_at(port, "/port"));
        if (wanted.empty() || wanted == offered.back() || wanted == text_at(port, "/name")) fitting.push_back(&port);
    }
    if (offered.empty())
        refuse("the service {} has no TCP port. For UDP, give its NodePort in KUBEVIRTCI_PORTS.", name);
    if (fitting.size() != 1)
        refuse("the service {0} has the TCP ports {1}. Name one, as in {0}:{2}.", name, join(offered, ", "),
               offered.front());
    return *fitting.front();
}

ExtraPort port_for_service(const Cluster& cluster, const std::string& typed) {
    std::string space, name, wanted;
    if (!RE2::FullMatch(lower(trim(typed)), R"((?:([a-z0-9-]+)/)?([a-z0-9-]+)(?::([a-z0-9-]+))?)", &space, &name,
                        &wanted))
        refuse("\"{}\" is not a service. Give [NAMESPACE/]SERVICE[:PORT], such as default/web:80.", printable(typed));
    if (space.empty()) space = "default";
    const Json service = cluster.api().get(fmt::format("/api/v1/namespaces/{}/services/{}", space, name));
    if (service.is_null())
        refuse("the namespace {} has no service {}. `kci kubectl get services -A` lists those that exist.", space,
               name);
    const std::string title = space + "/" + name;
    const Json& port = chosen_port(service, title, wanted);
    // Without an address of its own, its name leads straight to the pods.
    const Json& target = port.at(text_at(service, "/spec/clusterIP") == "None" ? "targetPort" : "port");
    if (!target.is_number())
        refuse("the service {} is headless, and names its pods' port. Give its `targetPort` as a number.", title);
    return {.name = title + ":" + text_at(port, "/port"),
            .guest_port = first_relay_port + static_cast<int>(cluster.record.extra_ports.size()),
            .service = fmt::format("{}.{}.svc.cluster.local.:{}", name, space, scalar_text(target))};
}

}  // namespace

void mount_folder(const Cluster& cluster, const std::string& text) {
    auto& mounts = cluster.record.mounts;
    require_uplinks(cluster);
    require_host_folders(cluster.record);
    const MountWish wish = split_mount(text);
    require_shareable(wish.host, "kci mount");
    const bool is_new = std::none_of(mounts.begin(), mounts.end(), [&](const Mount& one) {
        return one.host == fs::canonical(wish.host) && one.node == wish.node && one.read_only == wish.read_only;
    });
    if (is_new) {
        add_mount(mounts, text, "kci mount");
        cluster.record.adopt_mounts();
        save_record(cluster);
    }
    try {
        cluster.on_each_node([](const Cluster& job, int node) {
            ensure_uplink(job, node);
            apply_mounts(job, node);
        });
    } catch (const std::exception&) {
        if (!is_new) throw;
        const Uninterruptible finish_first("undoing the mount");
        mounts.pop_back();
        failure_of([&] { take_back_mounts(cluster.timed_for(Work::repair)); });
        throw;
    }
}

void unmount_folder(const Cluster& cluster, const std::string& node_folder) {
    Strings folders;
    for (const auto& mount : cluster.record.mounts) folders.push_back(mount.node);
    if (std::erase_if(cluster.record.mounts, [&](const Mount& mount) { return mount.node == node_folder; }) == 0)
        refuse("the nodes mount nothing at {}. They have {}.", printable(node_folder),
               folders.empty() ? "no mounts" : printable(join(folders, ", ")));
    take_back_mounts(cluster);
}

int forward_service(const Cluster& cluster, const std::string& typed) {
    require_uplinks(cluster);
    const ExtraPort wanted = port_for_service(cluster, typed);
    auto& ports = cluster.record.extra_ports;
    if (std::none_of(ports.begin(), ports.end(), [&](const ExtraPort& port) { return port.name == wanted.name; })) {
        if (ports.size() == max_extra_ports)
            refuse("the cluster forwards {} ports, which is the limit. Use `kci kubectl port-forward`.", ports.size());
        ports.push_back(wanted);
    }
    ensure_uplink(cluster, cluster.control_plane());
    save_record(cluster);
    relay_services(cluster);
    return cluster.record.node(cluster.control_plane()).ports.at(wanted.name);
}

}  // namespace kci
