#include "lifecycle/fork.hpp"

#include <future>

#include "base/digest.hpp"
#include "cluster/client_files.hpp"
#include "cluster/host_links.hpp"
#include "cluster/identity.hpp"
#include "devices/kinds.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/lab.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/saving.hpp"
#include "model/ports.hpp"
#include "request/doctor.hpp"
#include "store/seal.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

void require_free(const ClusterLocation& place) {
    if (fs::exists(place.paths.record()) && read_record(place.paths.record()).stage != Stage::creating)
        fail("the cluster {0} exists. Choose another name, or run `kci --prefix {0} down`.", place.name);
}

/// Both clusters would own the same folder of the host, and a claim that is deleted in one would empty it for both.
void require_no_shared_volumes(const Cluster& parent) {
    if (!parent.record.exports_host_folder() || find_addon(parent.record, "nfs-csi") == nullptr) return;
    if (parent.record.stage == Stage::stopped)
        fail("the cluster may have volumes of the class nfs-csi in a folder of the host. Run `kci start` first.");
    for (const auto& volume : parent.api().list("/api/v1/persistentvolumes")) {
        if (text_at(volume, "/spec/csi/driver") == "nfs.csi.k8s.io")
            fail("the volume {} lies in a folder of the host, where the copy could delete it. Delete its claim first.",
                 text_at(volume, "/metadata/name"));
    }
}

void require_forkable(const Cluster& parent) {
    require_no_shared_volumes(parent);
    require_own_disks(parent.record);
    require_host_folders(parent.record);
    check_layers(parent.paths);  // the copy would get a new checksum for a damaged one
    for (const auto& node : parent.record.nodes) {
        if (const auto device = unsavable(node.devices))
            fail(
                "cannot fork a cluster that has a device from {}, since only one VM can have that. Make the other "
                "cluster with `kci up`.",
                kind_called(device->kind).setting);
    }
}

ClusterRecord record_of_copy(ClusterRecord record, const ClusterLocation& place) {
    record.forked_from = std::exchange(record.name, place.name);
    record.id = random_hex(16);
    record.created = unix_time();
    record.stage = Stage::creating;
    record.pending.reset();
    record.fixed_ports.clear();
    for (const auto& port : port_table) record.request.erase(std::string(port.setting));
    if (record.request.contains("KUBEVIRTCI_PORTS")) {
        Strings ports = split(record.request.at("KUBEVIRTCI_PORTS"), ',');
        for (auto& port : ports) port = split(port, ':').back();
        record.request["KUBEVIRTCI_PORTS"] = join(ports, ",");
    }
    for (auto& node : record.nodes) node.ports.clear();
    return record;
}

/// The folder never exists without its record, which is what marks it as ours.
void create_copy(const Cluster& parent, const Cluster& copy) {
    StagedDirectory staged(copy.paths.root);
    const ClusterPaths paths{staged.path()};
    write_record(paths.record(), copy.record);
    make_private_directory(paths.image());
    for (const auto& file : list_directory(parent.paths.image())) link_or_copy(file, paths.image() / file.filename());
    seal_copies(parent.paths.image(), paths.image(), node_disk_files);
    create_ssh_keys(paths);
    write_file(paths.admin_conf(), read_file(parent.paths.admin_conf()));
    staged.commit();
}

/// The parent must be paused or stopped.
void save_parent(const Cluster& parent, SavedImageDraft& draft, bool with_memory) {
    in_phase("Copying " + parent.record.name, [&] {
        // QEMU writes the disks' last changes out when it pauses.
        parent.at_once({[&](const Cluster& job) { save_disks(job, draft, SavedForm::mapped, Disks::all); },
                        [&](const Cluster& job) {
                            if (with_memory) save_memories(job, draft, SavedForm::mapped);
                        }});
    });
}

void start_copy(const Cluster& copy, SavedImageDraft& draft, const std::optional<MemoryHost>& memory) {
    draft.commit(memory);
    start_from_origin(copy.timed_for(Work::start));
}

void copy_and_start(const Cluster& parent, const Cluster& copy, ForkFrom from) {
    SavedImageDraft draft(copy.paths.origin(), Lock(lock_of(copy.paths.origin()), "the copy"));
    const ClusterPaths origin{draft.folder()};
    make_private_directory(origin.secrets());
    write_file(origin.known_host_key(), read_ssh_key(parent.paths.host_key()).public_line);
    if (parent.record.stage == Stage::stopped) {
        stop_cluster(parent);  // finishes a `stop` that was killed
        save_parent(parent, draft, false);
        return start_copy(copy, draft, std::nullopt);
    }
    std::optional<MemoryHost> memory;
    // The copy starts while the parent gets its devices back.
    std::future<void> started;
    const auto save = [&] {
        // The saved nodes must let the copy in, and the parent's must not.
        pause_for_saving(parent, command_to_admit(copy.paths));
        save_parent(parent, draft, memory.has_value());
        started = std::async(std::launch::async, [&] { start_copy(copy, draft, memory); });
        resume_nodes(parent);
        shut_out_forks(parent);
    };
    if (from == ForkFrom::disks) {
        carry_out(parent, {Operation::Kind::fork}, save);
        return started.get();
    }
    memory = MemoryHost::of(adapt_to_host(parent));
    try {
        without_devices(parent, Operation::Kind::fork, "fork a running cluster", save);
    } catch (const DeviceHeld& held) {
        fail("{}\nOr run `kci fork --boot {}` for a copy that boots from the disks, and starts its pods again.",
             held.what(), copy.record.name);
    }
    started.get();
}

}  // namespace

void fork_cluster(const Cluster& parent, const ClusterLocation& place, ForkFrom from, Backend& backend) {
    require_free(place);  // before its lock, which may be the parent's
    require_forkable(parent);
    const Lock lock(lock_of(place.paths.root), "the cluster " + place.name);
    require_free(place);
    // A balloon, for one, would punch holes in the memory that the copy is reset to.
    if (from == ForkFrom::memory && parent.record.stage != Stage::stopped &&
        !parent.spec.machine.qemu_arguments.empty())
        fail("with --qemu-args a VM may depend on things that kci cannot copy. Run `kci fork --boot {}`.", place.name);
    remove_cluster(place, backend);
    const Cluster copy(place.paths, record_of_copy(parent.record, place), parent.asked, backend);
    require_memory(copy.spec, copy.paths, copy.record.node_numbers());
    try {
        create_copy(parent, copy);
        copy_and_start(parent, copy, from);
        write_client_files(copy);
        finish_creating(copy);
    } catch (const std::exception&) {
        const Uninterruptible finish_first("removing the unfinished copy");
        remove_cluster(place, backend);
        throw;
    }
}

}  // namespace kci
