#include "plan/host_links.hpp"

#include "base/error.hpp"
#include "model/ports.hpp"
#include "settings/link_values.hpp"

namespace kci {
namespace {

bool lies_in(const std::string& path, const std::string& folder) {
    return folder == "/" || (path + "/").starts_with(folder + "/");
}

void require_spare_folder(const std::string& folder, const std::string& origin) {
    static const Strings needed = split(
        "/bin /dev /etc/kci /etc/kubernetes/manifests /etc/kubernetes/pki /mnt/local-storage/local /etc/ssh "
        "/etc/systemd /lib /opt/cni/bin /proc /run /sbin /sys /usr/bin "
        "/usr/lib /usr/local/sbin /usr/sbin /var/lib/containerd /var/lib/containers /var/lib/etcd /var/lib/kci/nfs "
        "/var/lib/kubelet /var/log /var/run",
        ' ');
    for (const auto& own : needed) {
        if (lies_in(own, folder))
            refuse("{}: a mount at {} would hide the node's own {}. Choose another folder, such as /data.", origin,
                   printable(folder), own);
    }
}

}  // namespace

void add_mount(std::vector<Mount>& mounts, const std::string& text, const std::string& origin) {
    const auto [host, node, read_only] = split_mount(text);
    require_spare_folder(node, origin);
    for (const auto& other : mounts) {
        if (lies_in(node, other.node) || lies_in(other.node, node))
            refuse("{}: {} overlaps the mount {}. Choose another folder of the nodes.", origin, printable(node),
                   printable(other.text()));
    }
    if (mounts.size() == max_mounts) refuse("{}: a cluster takes at most {} mounts.", origin, max_mounts);
    mounts.push_back({host, node, read_only});
}

void plan_mounts(const Settings& settings, Plan& plan) {
    if (!plan.nfs_data.empty()) plan.mounts.push_back({plan.nfs_data, nfs_export_folder});
    for (const std::string text : settings["KUBEVIRTCI_MOUNTS"])
        add_mount(plan.mounts, text, settings.quote("KUBEVIRTCI_MOUNTS"));
}

void plan_ports(const Settings& settings, Plan& plan) {
    std::map<std::pair<int, std::string>, std::string> taken;
    const auto fix = [&](std::string_view name, int port, std::string_view protocol, const std::string& origin) {
        if (const auto [other, is_new] = taken.try_emplace({port, std::string(protocol)}, origin); !is_new)
            refuse("{} and {} are the same port. Change one.", other->second, origin);
        plan.fixed_ports.emplace(name, port);
    };
    std::vector<PortSpec> usual(std::begin(port_table), std::end(port_table));
    usual.push_back(display_port);
    for (const auto& port : usual) {
        const Setting* setting = port.setting.empty() ? nullptr : &setting_named(std::string(port.setting));
        if (setting != nullptr && settings.is_set(*setting))
            fix(port.name, settings.number(*setting), port.protocol, settings.quote(*setting));
    }
    const std::string origin = settings.quote("KUBEVIRTCI_PORTS");
    if (settings["KUBEVIRTCI_PORTS"].size() > max_extra_ports)
        refuse("{} names more than {} ports. Leave some out.", origin, max_extra_ports);
    for (const std::string text : settings["KUBEVIRTCI_PORTS"]) {
        const std::string name = split(text, ':').back();
        const ExtraPort port{name, std::stoi(name), name.ends_with("/udp") ? "udp" : "tcp"};
        for (const auto& other : plan.extra_ports) {
            if (other.name == name) refuse("{} names the nodes' port {} twice. Remove one.", origin, name);
        }
        if (text != name) fix(name, std::stoi(text), port.protocol, text + " in KUBEVIRTCI_PORTS");
        plan.extra_ports.push_back(port);
    }
    for (const int port : settings["KUBEVIRTCI_HOST_PORTS"]) plan.host_ports.push_back(port);
}

}  // namespace kci
