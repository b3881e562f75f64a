#include "cluster/machines.hpp"

#include "cluster/plugging.hpp"
#include "cluster/seed.hpp"
#include "model/addressing.hpp"
#include "store/seal.hpp"
#include "system/progress.hpp"
#include "vm/emulator_fault.hpp"
#include "vm/memory.hpp"
#include "vm/network.hpp"

namespace kci {
namespace {

void launch_qemu(const Cluster& cluster, Vm& vm, const Strings& arguments) {
    Strings argv{cluster.record.qemu};
    append(argv, arguments);
    vm.launch(argv);
}

std::unique_ptr<Monitor> start_qemu(const Cluster& cluster, NodeLaunch launch) {
    NodeRecord& node = cluster.record.node(launch.node);
    const Guest guest = cluster.guest(launch.node);
    if (const auto damage = damage_in(cluster.paths.root / node.image, node_disk_files)) {
        fail(
            "the cluster's node image is damaged: {}. Put back a copy of that very file, or run `kci down` and `kci "
            "up`.",
            *damage);
    }
    launch.cluster_name = cluster.record.name;
    launch.image = node.image;
    launch.serves_display = launch.node == cluster.control_plane() && cluster.record.fixed_ports.contains("vnc");
    guest.shell.disconnect();
    launch_qemu(cluster, guest.vm,
                node_arguments(cluster.spec.machine_of(launch.node), node.devices, node.pci, launch));
    try {
        auto monitor = guest.vm.monitor(guest.deadline);
        ensure_uplink(cluster, launch.node);
        return monitor;
    } catch (const std::exception&) {
        kill_node(guest);  // nothing could reach it
        throw;
    }
}

/// Connecting before the guest's network is up would cost a TCP back-off of several seconds.
void await_guest(const Cluster& cluster, int node, std::size_t console_start) {
    const fs::path log = cluster.vm(node).console_file();
    const auto console = [&] { return read_file_or_empty(log).substr(console_start); };
    const auto hint = [&] {
        return console().empty() ? fmt::format("Its console is empty: {}", log.string())
                                 : fmt::format("{} ends:\n{}", log.string(), indent(last_lines(console(), 8)));
    };
    cluster.deadline.until({node_name(node) + " to boot", hint, 50ms}, [&] {
        const std::string said = console();
        require_no_emulator_fault(cluster.spec.machine.accel, said);
        if (contains(said, "Kernel panic")) fail("the kernel of {} panicked. {}", node_name(node), hint());
        if (contains(said, "kci-network.service")) fail("{} could not set up its network. {}", node_name(node), hint());
        return contains(said, "kci: network is up");
    });
    const std::string unit = runtime_called(cluster.spec.runtime).unit;
    cluster.deadline.until({"SSH on " + node_name(node), hint}, [&] {
        require_no_emulator_fault(cluster.spec.machine.accel, console());
        cluster.guest(node).run(
            fmt::format("systemctl start kci-setup {0} || {{ unit={0}; systemctl --quiet is-failed kci-setup && "
                        "unit=kci-setup; ! journalctl --boot --unit $unit --output cat; }}",
                        unit));
        return true;
    });
}

void require_cdi(const Guest& guest, const ContainerRuntime& runtime) {
    if (const std::string remedy = trim(guest.run(runtime.check_cdi)); !remedy.empty()) {
        fail("CDI is off in {} on {}, so pods would start without their devices. {}", runtime.unit, guest.vm.name(),
             remedy);
    }
}

}  // namespace

void ensure_hub(const Cluster& cluster) {
    Vm& hub = cluster.hub();
    if (!hub.running()) {
        remove_tree(hub.folder());
        launch_qemu(cluster, hub, hub_arguments(cluster.record.name));
    }
    connect_to_hub(hub, cluster.record.node_numbers(), cluster.spec.machine, cluster.deadline);
}

void ensure_uplink(const Cluster& cluster, int node) {
    ClusterRecord& record = cluster.record;
    const auto uplink = cluster.vm(node).uplink(cluster.deadline);
    set_reach(*uplink, cluster.spec.machine, record.reachable_host_ports());
    if (record.has_had_mounts) share_folders(*uplink, record.mounts);
    // The API's port must outlast the node that the record lists it under.
    const auto for_api = node == cluster.control_plane() && cluster.spec.control_planes > 1
                             ? uplink_of_hub(cluster.hub(), cluster.deadline)
                             : nullptr;
    record.node(node).ports =
        forward_ports(*uplink, node, record.fixed_ports, record.node(node).ports, record.extra_ports, for_api.get());
}

void create_root_disk(const Cluster& cluster, int node, const std::string& layer) {
    const Vm& vm = cluster.vm(node);
    make_private_directory(vm.folder());
    fs::remove(vm.folder() / "root.qcow2");
    vm.create_overlay("root.qcow2", layer.empty() ? "../" + cluster.record.node(node).image + "/provider.qcow2"
                                                  : "../layers/" + layer);
}

void boot_new_node(const Cluster& cluster, int node, const FileViews& files, const std::string& layer) {
    const Guest guest = cluster.guest(node);
    const fs::path& folder = guest.vm.folder();
    boot_despite_emulator_faults(node_name(node), [&] {
        kill_node(guest);
        remove_tree(folder);
        create_root_disk(cluster, node, layer);
        create_disks(cluster.paths.root, node, cold_plugged(cluster.record.node(node).devices));
        write_seeded_initrd(cluster, files, layer.empty() ? SeedImages::all : SeedImages::none, folder / "initrd");
        start_qemu(cluster, {.node = node, .initrd = node_name(node) + "/initrd"})->execute("cont");
        fs::remove(folder / "initrd");  // QEMU has mapped it
        await_guest(cluster, node, 0);
    });
    if (cluster.spec.device_api != DeviceApi::none && layer.empty())
        require_cdi(guest, runtime_called(cluster.spec.runtime));
}

void boot_node(const Cluster& cluster, int node) {
    const Guest guest = cluster.guest(node);
    boot_despite_emulator_faults(node_name(node), [&] {
        kill_node(guest);
        const std::size_t console_start = read_file_or_empty(guest.vm.console_file()).size();
        {
            const auto monitor = start_qemu(cluster, {.node = node, .added_key = cluster.key_to_add()});
            plug_devices(guest, *monitor, cluster.record.node(node).devices);
            monitor->execute("system_reset");  // powers the slots, as if the devices had always been there
            monitor->execute("cont");
        }
        await_guest(cluster, node, console_start);
    });
}

void restore_node(const Cluster& cluster, int node, const fs::path& memory, const std::vector<fs::path>& ram_files) {
    // Through links, so that no user's path reaches QEMU's options. A mapping outlives its file's name.
    const auto link_to = [&](const fs::path& file) { return cluster.paths.node(node) / file.filename(); };
    for (const auto& file : ram_files) {
        if (!fs::exists(file)) fail<Damaged>("{} is missing", file.string());  // QEMU would make it
        fs::remove(link_to(file));
        fs::create_symlink(fs::absolute(file), link_to(file));
    }
    const auto monitor = start_qemu(cluster, {.node = node, .restoring = true, .mapped = !ram_files.empty()});
    load_memory(*monitor, memory, cluster.deadline);
    for (const auto& file : ram_files) fs::remove(link_to(file));
}

bool has_live_guest(const Vm& vm) {
    try {
        return vm.running() &&
               !includes(Strings{"prelaunch", "inmigrate", "internal-error", "shutdown"}, vm.run_state());
    } catch (const TransportError&) {
        return vm.running();  // on a busy host, a QEMU that is slow to answer may well have one
    }
}

void shut_down_node(const Guest& guest) {
    guest.vm.set_watched(false);
    const auto problem = breakage_of([&] {
        if (!has_live_guest(guest.vm)) return;
        const Tick limit = [patience = guest.deadline.renewed(120s)] {
            throw_if_interrupted();
            if (patience.expired()) fail("shutting down took more than 120 s");
        };
        guest.vm.connect()->execute("cont");
        try {
            // Irreversibly, or the next SSH connection would cancel the shutdown half way.
            guest.try_run("sync; systemctl --no-block --job-mode=replace-irreversibly start poweroff.target", {},
                          limit);
        } catch (const TransportError&) {
            // The connection may go down before the answer comes.
        }
        for (; guest.vm.running(); limit()) std::this_thread::sleep_for(100ms);
    });
    if (problem && guest.vm.running())
        warn(fmt::format("{} did not shut down by itself, and is powered off: {}", guest.vm.name(), *problem));
    kill_node(guest);
}

void kill_node(const Guest& guest) {
    guest.shell.disconnect();
    guest.vm.kill();
}

void kill_machines(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) kill_node(cluster.guest(node));
    cluster.hub().kill();
    cluster.login.reconnect_api();
}

}  // namespace kci
