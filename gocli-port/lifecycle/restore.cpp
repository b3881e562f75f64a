#include "lifecycle/restore.hpp"

#include "cluster/disguise.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/plugging.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "model/addressing.hpp"
#include "request/doctor.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"
#include "vm/memory.hpp"

namespace kci {
namespace {

std::vector<int> resumed_nodes(const Cluster& cluster, const RestorePlan& plan) {
    std::vector<int> nodes = cluster.record.node_numbers();
    std::erase_if(nodes, [&](int node) { return includes(plan.others, node); });
    return nodes;
}

bool is_used(const Cluster& cluster, const std::vector<int>& nodes, const std::string& disk) {
    return std::any_of(nodes.begin(), nodes.end(), [&](int node) {
        const Devices& devices = cluster.record.node(node).devices;
        return disk == node_name(node) + "/root.qcow2" ||
               std::any_of(devices.begin(), devices.end(),
                           [&](const Device& device) { return kind_called(device.kind).disk(node, device) == disk; });
    });
}

void put_disks(const Cluster& cluster, const SavedImage& image, const RestorePlan& plan) {
    const StagedDirectory staged(cluster.paths.root / "restored");
    image.copy_disks_to(staged.path());
    if (plan.rewind) rewind(cluster, *plan.rewind);
    const std::vector<int> nodes = resumed_nodes(cluster, plan);
    for (const auto& entry : image.contents.disks) {
        const std::string& disk = entry.first;
        if (!is_used(cluster, nodes, disk)) continue;
        make_private_directory((cluster.paths.root / disk).parent_path());
        fs::rename(staged.path() / disk, cluster.paths.root / disk);
    }
    if (!image.is_mapped()) return;
    link_tree(ClusterPaths{image.folder}.layers(), cluster.paths.layers());
    for (const int node : nodes)
        image.blaming_damage([&] { create_root_disk(cluster, node, image.contents.roots.at(node_name(node))); });
}

/// It leaves the nodes paused, and meanwhile checks the files that they map.
void load_memories(const Cluster& cluster, const SavedImage& image, const HostFacts& host, const RestorePlan& plan) {
    if (!image.contents.memory || !MemoryHost::of(host).runs_memory_of(*image.contents.memory, cluster.spec.machine))
        fail("it was saved with another CPU or accelerator");
    const auto load = [&](const Cluster& loading) {
        ensure_hub(loading);
        loading.on_nodes(resumed_nodes(cluster, plan), [&](const Cluster& job, int node) {
            restore_node(job, node, memory_file(image.folder, node), image.ram_files(node));
        });
    };
    image.blaming_damage([&] { cluster.at_once({load, [&](const Cluster&) { image.check_mapped_files(); }}); });
    save_record(cluster);
}

void adapt_clock(const Guest& guest, const SavedImage& image, const HostFacts& host) {
    if (!image.contents.memory || image.contents.memory->cpu == MemoryHost::of(host).cpu) return;
    // The guest has measured how fast the saving host's time stamp counter runs, and this one may differ.
    guest.run(
        "cd /sys/devices/system/clocksource/clocksource0 && "
        "{ [ $(<current_clocksource) != tsc ] || echo acpi_pm >current_clocksource; }");
}

void go_on(const Cluster& cluster, const SavedImage& image, const HostFacts& host, const RestorePlan& plan) {
    // All resume before any is woken, so that no node sees another as lost.
    for (const int node : resumed_nodes(cluster, plan)) resume(cluster.vm(node), cluster.deadline);
    // The guests take the devices in while the first login is under way, unless they must first hear what those are.
    if (plan.plugging == Plugging::at_once && !has_disguises(cluster.spec)) plug_recorded_devices(cluster);
    const auto wake = [&](const Cluster& nodes) {
        nodes.on_each_node([&](const Cluster& job, int node) {
            if (includes(plan.others, node)) return plan.boot(job, node);
            job.guest(node).wake();
            adapt_clock(job.guest(node), image, host);
        });
    };
    // A mapped image is shared between clusters, so its API server does not have this one's name.
    if (image.is_mapped()) cluster.login.expect_server_name(common_server_name);
    if (!image.is_mapped() || !plan.others.empty()) return wake(cluster);
    // So does the API server its first connection, for which an emulator has much to translate.
    cluster.at_once({wake, await_api_alone});
}

/// Once the nodes run they take new data, which a second restore of the snapshot would wipe.
void commit_to_the_disks(const Cluster& cluster) {
    if (cluster.record.is_pending(Operation::Kind::restore_snapshot))
        set_pending(cluster, Operation{Operation::Kind::start});
}

}  // namespace

void rewind(const Cluster& cluster, const Rewind& to) {
    if (cluster.running_nodes() < std::ssize(to.contents.nodes))
        require_memory(cluster.spec, cluster.paths, to.contents.node_numbers());
    cluster.record.stage = Stage::running;
    set_pending(cluster, to.operation);
    fs::remove(cluster.paths.upgrade_target());
    kill_machines(cluster);
    ClusterContents contents = to.contents;
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : hot_plugged(node.devices)) delete_disk(cluster.paths.root, node.number, device);
        if (!includes(contents.node_numbers(), node.number)) remove_tree(cluster.paths.node(node.number));
        for (auto& kept : contents.nodes) {
            if (kept.number == node.number) kept.ports = node.ports;
        }
    }
    static_cast<ClusterContents&>(cluster.record) = std::move(contents);
    cluster.record.adopt_configuration(to.contents);
    save_record(cluster);
}

Restored restore(const Cluster& cluster, const SavedImage& image, const RestorePlan& plan) {
    put_disks(cluster, image, plan);
    const HostFacts host = plan.host ? *plan.host : adapt_to_host(cluster);
    const auto resume_from_memory = [&] {
        load_memories(cluster, image, host, plan);
        commit_to_the_disks(cluster);
        go_on(cluster, image, host, plan);
    };
    if (plan.if_memory_fails == IfMemoryFails::fail) {
        resume_from_memory();
        return Restored::memory;
    }
    std::optional<std::string> obstacle;
    try {
        if (image.contents.memory) resume_from_memory();
    } catch (const std::exception& error) {
        throw_if_interrupted();
        if (may_be_slowness(error)) throw;
        obstacle = error.what();
    }
    if (image.contents.memory && !obstacle) return Restored::memory;
    kill_machines(cluster);
    image.check_mapped_files();
    if (obstacle) note("Booting from the saved disks, because the memory does not load: " + *obstacle);
    if (obstacle && image.is_mapped()) put_disks(cluster, image, {});  // the nodes may have run for a moment
    commit_to_the_disks(cluster);
    return Restored::disks;
}

}  // namespace kci
