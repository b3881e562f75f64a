#include "request/doctor.hpp"

#include <netinet/in.h>
#include <pwd.h>

#include "devices/kinds.hpp"
#include "image/base_layer.hpp"
#include "model/ports.hpp"
#include "plan/machine.hpp"
#include "store/record.hpp"
#include "system/sockets.hpp"
#include "uplink/owner.hpp"
#include "vm/allowance.hpp"
#include "vm/qemu_vm.hpp"

namespace kci {
namespace {

using enum Check::Verdict;

Check program(const std::string& name, const std::string& package) {
    const auto path = find_program(name);
    return path ? Check{name, ok, *path}
                : Check{name, error, fmt::format("{} is not installed. Run: sudo apt-get install {}", name, package)};
}

Check qemu(const HostFacts& host) {
    const std::string remedy = "Install qemu-system-x86 7.2 or later, or set KUBEVIRTCI_QEMU to another binary.";
    if (host.qemu_version.empty()) return {"QEMU", error, fmt::format("{} does not run. {}", host.qemu, remedy)};
    if (host.qemu_release().first != 0 && host.qemu_release() < std::pair(7, 2))
        return {"QEMU", error, fmt::format("{} is {}. {}", host.qemu, host.qemu_version, remedy)};
    if (contains(host.qemu_version + " ", "version 10.0.0 "))
        return {"QEMU", error,
                fmt::format("{} is 10.0.0, which cannot hot-plug NVMe devices. Update it, or set KUBEVIRTCI_QEMU to "
                            "another binary.",
                            host.qemu)};
    if (host.machine_type.empty()) return {"QEMU", error, fmt::format("{} has no q35 machine. {}", host.qemu, remedy)};
    return {"QEMU", ok, host.qemu_version};
}

Check qemu_devices(const Request& request) {
    Strings missing = required_devices(request.plan.guest);
    std::erase_if(missing, [&](const std::string& device) { return includes(request.host.qemu_devices, device); });
    if (missing.empty()) return {"QEMU devices", ok, "all that the nodes use"};
    if (includes(missing, "igb")) {
        return {
            "QEMU devices", error,
            fmt::format("the network card igb needs QEMU 8 or later, and {} is {}. On Debian 12, run `scripts/setup.sh "
                        "sriov`, or install qemu-system-x86 from bookworm-backports. Or set KUBEVIRTCI_QEMU.",
                        request.host.qemu, request.host.qemu_version)};
    }
    return {"QEMU devices", error,
            fmt::format("{} lacks the device {}. Set KUBEVIRTCI_QEMU to a build that has it, such as Debian's.",
                        request.host.qemu, join(missing, ", "))};
}

Check accelerator(const Request& request) {
    const HostFacts& host = request.host;
    const bool asked = request.plan.guest.machine.nested, kvm = host.accel == Accel::kvm;
    const BooleanSetting demand = nesting_demand(request.settings);
    if (request.settings.on(demand) && !(kvm ? host.kvm_nests : asked)) {
        return {"accelerator", error,
                fmt::format("{}, but {}.", request.settings.quote(demand),
                            kvm ? std::string(nesting_remedy)
                                : host.accel_reason + ". KUBEVIRTCI_NESTED=true gives emulated nodes a slow /dev/kvm")};
    }
    if (kvm) return {"accelerator", ok, host.kvm_nests ? "KVM, with nesting" : "KVM, without nesting"};
    return {"accelerator", ok, "software emulation: " + host.accel_reason};
}

Check memory(std::uint64_t needed, const ClusterPaths& own) {
    const auto [others, taken] = running_clusters(own.root.parent_path(), own.root);
    const std::uint64_t usable = own_allowance().memory;
    const auto sums = fmt::format(
        "the nodes need {} of the host's {}{}", rounded_size_text(needed), rounded_size_text(usable),
        others.empty()
            ? ""
            : fmt::format(", and your other clusters ({}) have {}", join(others, ", "), rounded_size_text(taken)));
    if (needed + taken <= usable) return {"memory", ok, sums};
    return {"memory", error, sums + ". Lower KUBEVIRT_MEMORY_SIZE or KUBEVIRT_NUM_NODES, or stop a cluster."};
}

Check space(const fs::path& folder, std::uint64_t needed, const std::string& other_remedy) {
    const std::uint64_t available = free_space(folder);
    if (available >= needed)
        return {"disk space", ok, fmt::format("{} free for {}", rounded_size_text(available), folder.string())};
    return {"disk space", error,
            fmt::format("not enough space for {}: {} free, {} needed. {}, or {}.", folder.string(),
                        rounded_size_text(available), rounded_size_text(needed), space_remedy(folder), other_remedy)};
}

Check subordinate_ids() {
    const passwd* user = ::getpwuid(::geteuid());
    const std::string name = user != nullptr ? user->pw_name : std::to_string(::geteuid());
    for (const char* file : {"/etc/subuid", "/etc/subgid"}) {
        if (contains("\n" + read_file_or_empty(file), "\n" + name + ":")) continue;
        return {
            "subordinate IDs", error,
            fmt::format("{0} has no range for {1}, and building the image without root needs one. Run: sudo usermod "
                        "--add-subuids 200000-265535 --add-subgids 200000-265535 {1}\nOr use `kci image import`.",
                        file, name)};
    }
    return {"subordinate IDs", ok, "present for " + name};
}

/// mmdebstrap needs one. An unprivileged pod may make none.
Check namespaces(const Request& request) {
    if (!find_program("unshare") ||
        run({.argv = {"unshare", ::geteuid() == 0 ? "--mount" : "--user", "true"}}).status == 0)
        return {"namespaces", ok, "allowed"};
    const bool has_missed = request.settings.is_set("KUBEVIRTCI_CACHE_FROM");
    return {
        "namespaces", error,
        fmt::format("{}the node image cannot be built here, because this host or container allows no new "
                    "namespaces. Run `kci cache push` on a host that can build it, or use `kci image import`.",
                    has_missed ? request.settings.quote("KUBEVIRTCI_CACHE_FROM") + " gave no image to use, and " : "")};
}

/// The uplink passes the guests' pings on through such a socket.
Check pings() {
    if (Fd(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_ICMP))) return {"ping", ok, "allowed for your group"};
    return {"ping", warning,
            "guests may be unable to ping outside addresses, which some of KubeVirt's tests do. Run: sudo sysctl -w "
            "net.ipv4.ping_group_range='0 2147483647'"};
}

void add_host_devices(const GuestSpec& guest, Check::Verdict if_unfit, std::vector<Check>& checks) {
    for (const auto& device : guest.devices) {
        if (const std::string obstacle = kind_called(device.kind).host_obstacle(device, guest.machine_of(guest.nodes));
            !obstacle.empty()) {
            checks.push_back({"host device", if_unfit, obstacle});
        } else if (!device.host_address.empty()) {
            checks.push_back({"host device", ok, device.host_address});
        }
    }
}

void add_fixed_ports(const Plan& plan, std::vector<Check>& checks) {
    for (const auto& [name, number] : plan.fixed_ports) {
        PortSpec spec = display_port;
        for (const auto& port : port_table) {
            if (port.name == name) spec = port;
        }
        for (const auto& port : plan.extra_ports) {
            if (port.name == name) spec = {port.name, port.guest_port, "KUBEVIRTCI_PORTS", port.protocol};
        }
        if (!try_port(number, spec.protocol))
            checks.push_back({"port", error,
                              fmt::format("port {} is in use, or reserved for root. Free it, or give {} another.",
                                          number, spec.setting)});
    }
}

std::vector<Check> check_image_use(const Request& request) {
    std::vector<Check> checks{qemu(request.host), program("qemu-img", "qemu-utils")};
    if (!request.images.cached_facts())
        checks.push_back(space(request.folders.cache, request.images.needs_base_build() ? 7 * GiB : 4 * GiB,
                               "set KUBEVIRTCI_CACHE_DIR"));
    return checks;
}

}  // namespace

std::vector<Check> check_image_tools(const Request& request) {
    std::vector<Check> checks = check_image_use(request);
    if (!request.images.needs_bootstrap()) return checks;
    checks.insert(checks.end(), {program("mmdebstrap", "mmdebstrap"), program("fakeroot", "fakeroot"),
                                 program("mke2fs", "e2fsprogs"), namespaces(request)});
    checks.push_back(space(bootstrap_scratch, 3 * GiB, "use `kci image import`, which needs no mmdebstrap"));
    if (::geteuid() != 0) checks.insert(checks.end(), {program("newuidmap", "uidmap"), subordinate_ids()});
    return checks;
}

std::vector<Check> check_host(const Request& request, const ClusterPaths& cluster) {
    const GuestSpec& guest = request.plan.guest;
    // `up` asks for the tools once the shared cache has turned out to lack the image.
    std::vector<Check> checks =
        request.settings.is_set("KUBEVIRTCI_CACHE_FROM") ? check_image_use(request) : check_image_tools(request);
    if (!request.host.qemu_version.empty()) checks.push_back(qemu_devices(request));
    checks.insert(checks.end(), {accelerator(request), memory(guest.total(&Machine::memory), cluster),
                                 space(request.folders.state, GiB * guest.nodes, "set KUBEVIRTCI_STATE_DIR")});
    add_host_devices(guest, error, checks);
    if (!guest.machine.offline) checks.push_back(pings());
    if (!can_tell_users_apart()) {
        checks.push_back({"ports", error,
                          "the kernel does not tell who connects to a port, so a cluster could let nobody in. Run: "
                          "sudo modprobe --all tcp_diag udp_diag"});
    }
    if (!QemuVm(cluster.node(1)).running()) add_fixed_ports(request.plan, checks);
    return checks;
}

std::vector<Check> check_abilities(const Request& request) {
    const GuestSpec& guest = request.plan.guest;
    // Nothing is known of a QEMU that is yet to be installed.
    if (request.host.qemu_version.empty()) return {{"QEMU", warning, qemu(request.host).detail}};
    std::vector<Check> checks{qemu(request.host), qemu_devices(request), accelerator(request)};
    add_host_devices(guest, warning, checks);  // it may be bound just before `up`
    if (const std::uint64_t needed = guest.total(&Machine::memory); needed > request.host.memory)
        checks.push_back({"memory", warning, memory(needed, {}).detail});
    return checks;
}

RunningClusters running_clusters(const fs::path& clusters, const fs::path& except) {
    RunningClusters found;
    for (const auto& paths : all_clusters(clusters)) {
        if (paths.root == except) continue;
        // One that cannot be read is just coming or going.
        breakage_of([&] {
            const ClusterRecord record = read_record(paths.record());
            std::vector<int> nodes = record.node_numbers();
            std::erase_if(nodes, [&](int node) { return !QemuVm(paths.node(node)).running(); });
            for (const int node : nodes) found.memory += record.guest.machine_of(node).memory;
            if (!nodes.empty()) found.names.push_back(record.name);
        });
    }
    return found;
}

void require_memory(const GuestSpec& guest, const ClusterPaths& cluster, const std::vector<int>& nodes) {
    std::uint64_t needed = 0;
    for (const int node : nodes) needed += guest.machine_of(node).memory;
    require_passed({memory(needed, cluster)});
}

void require_passed(const std::vector<Check>& checks) {
    Strings errors;
    for (const auto& check : checks) {
        if (check.verdict == error) errors.push_back(check.detail);
    }
    if (!errors.empty()) throw Error(join(errors, "\n"));
}

}  // namespace kci
