#include "lifecycle/power.hpp"

#include "cluster/client_files.hpp"
#include "cluster/gates.hpp"
#include "cluster/host_links.hpp"
#include "cluster/identity.hpp"
#include "cluster/leases.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "system/progress.hpp"
#include "vm/memory.hpp"

namespace kci {
namespace {

struct Unresponsive {};

/// False if the guest is shutting down, as after a killed `stop NODE`, or stays deaf for minutes. Neither the end of
/// the user's time nor one failed call is a reason to power a node off.
bool revive(const Guest& guest) {
    if (!has_live_guest(guest.vm)) return false;
    const Deadline deaf = guest.deadline.renewed(120s);
    const Deadline patience = guest.deadline.unless([&] {
        if (!guest.vm.running() || deaf.expired()) throw Unresponsive();
    });
    std::string state;
    try {
        patience.until({guest.vm.name() + " to answer"}, [&] {
            resume(guest.vm, patience);
            state = trim(guest.try_run("systemctl is-system-running", {}, patience.tick({"SSH"})).out);
            return true;
        });
    } catch (const Unresponsive&) {
        return false;
    }
    if (state != "stopping") guest.wake();
    return state != "stopping";
}

void relink(const Cluster& cluster, int node) {
    if (cluster.vm(node).uplink_state() != Vm::UplinkState::none) return ensure_uplink(cluster, node);
    warn(fmt::format(
        "an earlier kci started {}, with ports that are open to other users. Run `kci stop` and `kci start`.",
        node_name(node)));
}

}  // namespace

HostFacts adapt_to_host(const Cluster& cluster) {
    Machine& machine = cluster.record.guest.machine;
    const RunSettings& asked = cluster.asked;
    const std::string last_qemu = find_program(cluster.record.qemu) ? cluster.record.qemu : "qemu-system-x86_64";
    if (cluster.running_nodes() > 0) {
        cluster.record.qemu = last_qemu;
        HostFacts host = cluster.backend.probe(last_qemu, Accel::tcg);
        host.accel = machine.accel;
        return host;
    }
    const auto accel = asked.accel || machine.accel == Accel::kvm ? asked.accel : Accel::tcg;
    HostFacts host = cluster.backend.probe(asked.qemu.empty() ? last_qemu : asked.qemu, accel);
    if (host.qemu_version.empty()) fail("{} does not run. Install qemu-system-x86, or set KUBEVIRTCI_QEMU.", host.qemu);
    cluster.record.qemu = host.qemu;
    if (!includes(host.machine_types, machine.type)) machine.type = host.machine_type;
    if (machine.nested && host.accel == Accel::kvm && !host.kvm_nests)
        fail("the cluster was made with KUBEVIRTCI_NESTED=true, but {}.", nesting_remedy);
    if (host.accel != machine.accel && host.accel == Accel::tcg)
        note(fmt::format("Using software emulation until you set KUBEVIRTCI_ACCEL=kvm: {}.", host.accel_reason));
    // A frequency holds only for the host that it was measured on.
    if (!machine.cpu_is_chosen && (host.accel != machine.accel || contains(machine.cpu_model, "tsc-frequency")))
        machine.cpu_model =
            cpu_model_for(host, machine.nested) + (machine.cpu_model.ends_with(low_bars_flags) ? low_bars_flags : "");
    if (const std::string strict = ",enforce"; host.accel == Accel::tcg && contains(machine.cpu_model, strict))
        machine.cpu_model.erase(machine.cpu_model.find(strict), strict.size());
    // No saved memory outlasts a change of the accelerator, so the CPU may change with it.
    if (host.accel != machine.accel && must_lower_bars(host, machine)) machine.cpu_model += low_bars_flags;
    machine.accel = host.accel;
    machine.avoids_mmio = machine.avoids_mmio && can_avoid_mmio(host, machine.nested);
    return host;
}

void start_node(const Cluster& cluster, int node) {
    if (has_live_guest(cluster.vm(node))) relink(cluster, node);
    if (revive(cluster.guest(node))) return;
    shut_down_node(cluster.guest(node));
    boot_node(cluster, node);
    // A power cut leaves the CNI's last results empty, and Debian's containerd can then never replace those pods'
    // sandboxes.
    cluster.guest(node).run("[ ! -d /var/lib/cni/results ] || find /var/lib/cni/results -type f -empty -delete");
}

void start_nodes(const Cluster& cluster) {
    cluster.watch_nothing();  // a node that ends by itself is booted again
    // A node does not find a new hub by itself.
    if (!cluster.hub().running()) shut_down_nodes(cluster);
    ensure_hub(cluster);
    cluster.on_each_node(start_node);
    cluster.watch_running_nodes();
}

void resume_nodes(const Cluster& cluster) {
    // All resume before any is woken, so that no node sees another as lost.
    for (const int node : cluster.record.node_numbers()) resume(cluster.vm(node), cluster.deadline);
    cluster.on_each_node([](const Cluster& job, int node) { job.guest(node).wake(); });
}

void await_usable(const Cluster& cluster, DriverWait wait) {
    in_phase("Waiting for Kubernetes", [&] {
        attach_host_links(cluster);
        fetch_credentials(cluster);
        write_client_files(cluster);
        renew_expired_kubelet_certificates(cluster);
        await_api(cluster);
        free_leases_of_last_boot(cluster);
        await_workloads(cluster);
        require_gates(read_gates(cluster));
    });
    in_phase("Waiting for the devices", [&] {
        if (wait == DriverWait::included) {
            await_driver(cluster);
            attach_devices(cluster);
        } else {
            plug_recorded_devices(cluster);
            describe_devices(cluster);
        }
    });
}

void shut_down_nodes(const Cluster& cluster) {
    cluster.on_each_node([](const Cluster& job, int node) { shut_down_node(job.guest(node)); });
    kill_machines(cluster);
}

void remove_cluster(const ClusterLocation& location, Backend& backend) {
    const ClusterPaths& paths = location.paths;
    const fs::path leftover = paths.root.string() + std::string(StagedDirectory::suffix);
    if (fs::exists(paths.root) && !fs::exists(paths.record()))
        fail("{} is not a cluster of kci, and is left alone. Move it away, or use another --prefix.",
             paths.root.string());
    for (const auto& folder : list_directory(paths.root)) backend.vm(folder)->kill();
    remove_client_files(location);
    discard_directory(paths.root);
    remove_tree(leftover);
}

}  // namespace kci
