#include "lifecycle/snapshots.hpp"

#include "cluster/host_links.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/restore.hpp"
#include "lifecycle/saving.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

fs::path snapshot_folder(const ClusterPaths& paths, const std::string& name) {
    if (!is_safe_name(name))
        refuse("\"{}\" cannot name a snapshot. Use up to 63 letters, digits and ._- that start with a letter or digit.",
               printable(name));
    return paths.snapshots() / name;
}

fs::path existing_folder(const ClusterPaths& paths, const std::string& name) {
    fs::path folder = snapshot_folder(paths, name);
    if (!fs::exists(folder)) fail("there is no snapshot {}. `kci snapshot list` shows those that exist.", name);
    return folder;
}

void write_snapshot(const Cluster& cluster, const fs::path& folder, const std::optional<MemoryHost>& memory) {
    in_phase("Saving the snapshot", [&] {
        SavedImageDraft draft(folder, Lock(lock_of(folder), "the snapshot"));
        write_record(ClusterPaths{draft.folder()}.record(), cluster.record);
        if (memory) {
            pause_for_saving(cluster);
            save_memories(cluster, draft, SavedForm::packed);
        }
        save_disks(cluster, draft, SavedForm::packed, Disks::all);
        draft.commit(memory);
        if (memory) resume_nodes(cluster);
    });
}

void save_running(const Cluster& cluster, const fs::path& folder) {
    const std::string action = "save a running cluster";
    require_savable(cluster, action, "Run `kci stop` first, to save its disks.");
    const MemoryHost host = MemoryHost::of(adapt_to_host(cluster));
    without_devices(cluster, Operation::Kind::save_snapshot, action, [&] { write_snapshot(cluster, folder, host); });
}

}  // namespace

std::vector<Snapshot> list_snapshots(const ClusterPaths& paths) {
    std::vector<Snapshot> snapshots;
    for (const auto& folder : list_directory(paths.snapshots())) {
        if (!is_safe_name(folder.filename().string())) continue;
        SavedContents contents;
        const auto damage = breakage_of([&] {
            contents = read_saved_contents(folder);
            read_record(ClusterPaths{folder}.record());
        });
        snapshots.push_back(
            {folder.filename(), contents.created, disk_usage(folder), contents.memory.has_value(), damage});
    }
    return snapshots;
}

void save_snapshot(const Cluster& cluster, const std::string& name) {
    const fs::path folder = snapshot_folder(cluster.paths, name);
    if (fs::exists(folder))
        fail("the snapshot {} exists. Choose another name, or run `kci snapshot rm {}`.", name, name);
    require_own_disks(cluster);
    for (const auto& other : list_directory(cluster.paths.snapshots())) {
        if (other.extension() == StagedDirectory::suffix) remove_tree(other);
    }
    if (cluster.record.stage != Stage::stopped) return save_running(cluster, folder);
    stop_cluster(cluster);  // finishes a `stop` that was killed
    write_snapshot(cluster, folder, std::nullopt);
}

void load_snapshot(const Cluster& cluster, const std::string& name) {
    const SavedImage image = SavedImage::lease(existing_folder(cluster.paths, name)).value();
    const Rewind back{read_record(ClusterPaths{image.folder}.record()),
                      {.kind = Operation::Kind::restore_snapshot, .snapshot = name}};
    in_phase("Restoring the snapshot",
             [&] { restore(cluster, image, {.rewind = back, .if_memory_fails = IfMemoryFails::keep_the_disks}); });
}

void restore_snapshot(const Cluster& cluster, const std::string& name) {
    check_layers(cluster.paths);  // the snapshot's root disks lie on them
    require_host_folders(cluster.record);
    load_snapshot(cluster, name);
    reconcile(cluster);
}

void remove_snapshot(const Cluster& cluster, const std::string& name) {
    const bool needed = cluster.record.pending && cluster.record.pending->snapshot == name;
    if (needed || !SavedImage::remove(existing_folder(cluster.paths, name)))
        fail("the snapshot {} is being restored. Run `kci start` first.", name);
}

}  // namespace kci
