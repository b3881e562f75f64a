#include "lifecycle/saving.hpp"

#include "cluster/identity.hpp"
#include "cluster/offer.hpp"
#include "cluster/plugging.hpp"
#include "lifecycle/lab.hpp"
#include "lifecycle/reconciler.hpp"
#include "model/addressing.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"
#include "vm/memory.hpp"

namespace kci {
namespace {

Devices all_devices(const ClusterRecord& record) {
    Devices devices;
    for (const auto& node : record.nodes) devices.insert(devices.end(), node.devices.begin(), node.devices.end());
    return devices;
}

}  // namespace

void stand_still(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) cluster.vm(node).monitor(cluster.deadline)->execute("stop");
}

void pause_for_saving(const Cluster& cluster, const std::string& last_command) {
    cluster.on_each_node([&](const Cluster& job, int node) {
        job.guest(node).run(fmt::format("kci-run-hooks flush && {} && sync", last_command));
    });
    stand_still(cluster);
}

void pause_for_copies(const Cluster& cluster, const std::vector<ClusterPaths>& copies,
                      const std::function<void()>& save) {
    Strings admissions;
    for (const auto& copy : copies) admissions.push_back(command_to_admit(copy));
    pause_for_saving(cluster, join(admissions, " && "));
    save();
    resume_nodes(cluster);
    shut_out_forks(cluster);
}

void save_memories(const Cluster& cluster, const SavedImageDraft& draft, SavedForm form,
                   const std::optional<SavedImage>& base) {
    cluster.on_each_node([&](const Cluster& job, int node) {
        const auto monitor = job.vm(node).monitor(job.deadline);
        const fs::path file = memory_file(draft.folder(), node);
        if (form == SavedForm::packed) return save_memory(*monitor, file, job.deadline);
        const fs::path ram_folder = ClusterPaths{draft.folder()}.node(node);
        std::map<fs::path, PageSet> changes;
        for (const auto& ram : base ? base->ram_files(node) : std::vector<fs::path>()) {
            auto written = written_pages(job.vm(node).pid().value_or(0), ram);
            if (!written) continue;
            link_sparse_file(ram, ram_folder / ram.filename());
            changes[ram_folder / ram.filename()] = std::move(*written);
        }
        save_mappable_memory(*monitor, file, ram_folder, changes, job.deadline);
    });
}

void save_disks(const Cluster& cluster, SavedImageDraft& draft, SavedForm form, Disks which) {
    const fs::path& root = cluster.paths.root;
    for (const auto& node : cluster.record.nodes) {
        if (form == SavedForm::packed) {
            draft.add_disk(root, node_name(node.number) + "/root.qcow2");
        } else {
            draft.add_root_layer(cluster.paths, node.number);
        }
        const Devices devices = which == Disks::all ? node.devices : cold_plugged(node.devices);
        create_disks(root, node.number, devices);  // of a `device add` that was killed
        for (const auto& device : devices) {
            if (const fs::path disk = kind_called(device.kind).disk(node.number, device); !disk.empty())
                draft.add_disk(root, disk);
        }
    }
}

void save_changes(const Cluster& cluster, SavedImageDraft& draft, const std::optional<SavedImage>& origin,
                  bool with_memory) {
    // QEMU writes the disks' last changes out when it pauses.
    cluster.at_once({[&](const Cluster& job) { save_disks(job, draft, SavedForm::mapped, Disks::all); },
                     [&](const Cluster& job) {
                         if (with_memory) save_memories(job, draft, SavedForm::mapped, origin);
                     }});
    if (origin) draft.add_checksums_of(*origin);
}

void require_savable(const Cluster& cluster, const std::string& action, const std::string& remedy) {
    for (const int node : cluster.record.node_numbers()) {
        if (const auto trouble = cluster.trouble(node)) fail("cannot {}: {}", action, trouble->text());
    }
    if (const auto device = unsavable(all_devices(cluster.record)))
        fail("cannot {} that has a device from {}. {}", action, kind_called(device->kind).setting, remedy);
}

void without_devices(const Cluster& cluster, Operation::Kind kind, const std::string& action,
                     const std::function<void()>& save) {
    const Devices devices = hot_plugged(all_devices(cluster.record));
    if (!devices.empty()) require_unclaimed(cluster, {kind}, action);
    carry_out(cluster, {kind}, [&] {
        if (!devices.empty())
            in_phase("Unplugging the " + title_of(devices), [&] { take_devices_out(cluster, action); });
        save_record(cluster);
        save();
        if (devices.empty()) return;
        // The spinner is then the copy's.
        if (kind == Operation::Kind::fork) return attach_devices(cluster);
        in_phase("Plugging them in again", [&] { attach_devices(cluster); });
    });
}

}  // namespace kci
