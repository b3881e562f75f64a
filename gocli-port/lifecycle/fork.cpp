#include "lifecycle/fork.hpp"

#include <future>
#include <list>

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
#include "lifecycle/start_turn.hpp"
#include "model/ports.hpp"
#include "request/doctor.hpp"
#include "store/seal.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"
#include "vm/allowance.hpp"

namespace kci {
namespace {

/// As the user has typed them.
std::string operands_for(const std::string& first_name, std::size_t count) {
    return count == 1 ? first_name : fmt::format("{} --count {}", first_name.substr(0, first_name.rfind('-')), count);
}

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
    require_own_disks(parent);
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
    std::optional<SavedImage> origin;
    breakage_of([&] {
        if (auto found = SavedImage::lease(parent.paths.origin())) origin.emplace(std::move(*found));
    });
    in_phase("Copying " + parent.record.name, [&] { save_changes(parent, draft, origin, with_memory); });
}

using Copies = std::vector<Cluster>;

/// They share the files of one origin.
void start_copies(const Copies& copies, SavedImageDraft& draft, const std::optional<MemoryHost>& memory) {
    draft.commit(memory);
    for (auto copy = copies.begin() + 1; copy != copies.end(); ++copy)
        link_whole_tree(copies.front().paths.origin(), copy->paths.origin());
    const auto at_once =
        std::min<std::size_t>(copies.size(), starts_at_once(copies.front().spec, own_allowance().cpus));
    // An emulated node is busy long after it has woken, and would starve those that start later.
    const std::size_t waiting = copies.size() - at_once;
    // Each start has its own deadline.
    in_turns(Deadline(24h), copies.size(), at_once, [&](const Deadline& shared, std::size_t index) {
        Cluster copy = copies[index].timed_for(Work::start);
        copy.deadline = copy.deadline.unless(shared.tick({"the other copies"}));
        if (copies.size() > 1) note(fmt::format("Starting {}.", copy.record.name));
        start_from_origin(copy);
        if (index < waiting) stand_still(copy);
    });
    std::vector<std::function<void(const Deadline&)>> resumptions;
    for (std::size_t index = 0; index < waiting; ++index)
        resumptions.emplace_back([&, index](const Deadline&) { resume_nodes(copies[index].timed_for(Work::start)); });
    in_parallel(Deadline(24h), resumptions);
}

void copy_and_start(const Cluster& parent, const Copies& copies, ForkFrom from) {
    const Cluster& copy = copies.front();
    SavedImageDraft draft(copy.paths.origin(), Lock(lock_of(copy.paths.origin()), "the copy"));
    const ClusterPaths origin{draft.folder()};
    make_private_directory(origin.secrets());
    write_file(origin.known_host_key(), read_ssh_key(parent.paths.host_key()).public_line);
    if (parent.record.stage == Stage::stopped) {
        stop_cluster(parent);  // finishes a `stop` that was killed
        save_parent(parent, draft, false);
        return start_copies(copies, draft, std::nullopt);
    }
    std::optional<MemoryHost> memory;
    // The copy starts while the parent gets its devices back.
    std::future<void> started;
    std::vector<ClusterPaths> places;
    for (const auto& one : copies) places.push_back(one.paths);
    const auto save = [&] {
        pause_for_copies(parent, places, [&] {
            save_parent(parent, draft, memory.has_value());
            started = std::async(std::launch::async, [&] { start_copies(copies, draft, memory); });
        });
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
             held.what(), operands_for(copy.record.name, copies.size()));
    }
    started.get();
}

}  // namespace

void fork_cluster(const Cluster& parent, const std::vector<ForkPlace>& places, ForkFrom from) {
    for (const auto& place : places) require_free(place);  // before its lock, which may be the parent's
    require_forkable(parent);
    // A balloon, for one, would punch holes in the memory that the copy is reset to.
    if (from == ForkFrom::memory && parent.record.stage != Stage::stopped &&
        !parent.spec.machine.qemu_arguments.empty())
        fail("with --qemu-args a VM may depend on things that kci cannot copy. Run `kci fork --boot {}`.",
             operands_for(places.front().name, places.size()));
    std::list<Lock> locks;
    Copies copies;
    std::vector<int> all_nodes;
    for (const auto& place : places) {
        locks.emplace_back(lock_of(place.paths.root), "the cluster " + place.name);
        require_free(place);
        remove_cluster(place, *place.backend);
        copies.emplace_back(place.paths, record_of_copy(parent.record, place), parent.asked, *place.backend);
        for (const int node : parent.record.node_numbers()) all_nodes.push_back(node);
    }
    require_memory(parent.spec, places.front().paths, all_nodes);
    try {
        for (const auto& copy : copies) create_copy(parent, copy);
        copy_and_start(parent, copies, from);
        for (const auto& copy : copies) {
            write_client_files(copy);
            finish_creating(copy);
        }
    } catch (const std::exception&) {
        const Uninterruptible finish_first("removing the unfinished copy");
        for (const auto& place : places) remove_cluster(place, *place.backend);
        throw;
    }
}

}  // namespace kci
