#include "lifecycle/warm_cache.hpp"

#include "base/digest.hpp"
#include "cluster/machines.hpp"
#include "devices/plugging.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/saving.hpp"
#include "plan/node_files.hpp"
#include "store/cache.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Keeps a restored cluster's certificates far from their end, which is a year after the save.
constexpr std::chrono::days warm_lifetime{30};

/// Every node of such an entry holds all the add-ons' images, which for Ceph alone are several gigabytes.
constexpr std::uint64_t usual_room_for_addons = 60 * GiB;
const std::string addons_file = "addons.json";

bool holds_addons(const fs::path& entry) { return contains(entry.filename().string(), "-addons-"); }

void copy_keys(const fs::path& from, const fs::path& to, const ClusterPaths& names) {
    make_private_directory(to);
    for (const auto& key : {names.client_key(), names.host_key(), names.admin_conf()})
        write_file(to / key.filename(), read_file(from / key.filename()));
}

/// Such a failure says nothing of the entry, and a cold start would meet it too.
bool out_of_time_or_space(const Cluster& cluster) {
    return (cluster.asked.timeout && cluster.deadline.expired()) || free_space(cluster.paths.root) < 16 * MiB;
}

}  // namespace

WarmTraits warm_traits(const GuestSpec& planned, const NodeImage& image, const HostFacts& host) {
    GuestSpec guest = planned;
    guest.devices = cold_plugged(guest.devices);
    const MemoryHost saver = MemoryHost::of(host);
    // What `-cpu host` offers also depends on KVM, which is part of the host's kernel.
    const std::string kvm = host.accel == Accel::kvm ? host.kernel : "";
    // What is derived from the spec counts too, since another build of kci may derive it differently.
    const std::map<std::string, Json> traits{
        {"the version of kci", Json{KCI_VERSION, saved_image_version(), embedded_tree("templates/kubeadm"),
                                    embedded_tree("templates/manifests")}},
        {"the number of nodes", guest.nodes},
        {"the nodes' hardware or kernel arguments", planned_arguments(guest, {})},
        {"the features or drop-ins", NodeFiles(guest, 1, image.facts.variables).by_path},
        {"the node image", Json{image.facts.id, image.vgpu_layer.filename()}},
        {"the build of the driver", image.driver_digest},
        {"the version of QEMU", saver.qemu},
        {"the host's CPU, kernel or accelerator", Json{name_of(saver.accel), saver.cpu, saver.nested, kvm}},
        {any_setting, guest_json(guest)}};
    WarmTraits digests;
    for (const auto& [name, value] : traits) digests.by_name[name] = short_digest(value.dump());
    return digests;
}

std::string warm_key(const GuestSpec& guest, const NodeImage& image, const HostFacts& host) {
    return warm_traits(guest, image, host).key();
}

std::string warm_key_with_addons(std::string bare_key, const std::vector<Addon>& addons) {
    for (const auto& addon : addons) bare_key += addon.digest;
    return short_digest(bare_key);
}

std::optional<WarmEntry> WarmEntry::of(const Request& request, const NodeImage& image) {
    const GuestSpec& guest = request.plan.guest;
    if (!request.settings.on("KUBEVIRTCI_WARM")) {
        note(fmt::format("Starting cold, because of {}.", request.settings.quote("KUBEVIRTCI_WARM")));
        return std::nullopt;
    }
    if (const auto device = unsavable(guest.devices); device || !guest.machine.qemu_arguments.empty()) {
        note(fmt::format("Not using the warm cache: with {} a VM may depend on things that kci cannot save.",
                         device ? kind_called(device->kind).setting : "--qemu-args"));
        return std::nullopt;
    }
    const WarmTraits traits = warm_traits(guest, image, request.host);
    return WarmEntry(request, request.folders.warm() / (guest.provider.name + "-" + traits.key()), traits);
}

WarmEntry WarmEntry::with_addons() const {
    const std::string key = warm_key_with_addons(folder_.filename(), request_.plan.addons);
    return {request_, folder_.parent_path() / (request_.plan.guest.provider.name + "-addons-" + key), traits_};
}

bool WarmEntry::start(const Cluster& cluster, const std::function<void(const Cluster&)>& use) {
    try {
        const auto image = SavedImage::lease(folder_);
        if (!image) {
            note(holds_addons(folder_)
                     ? "No warm entry has these add-ons yet, so they are installed."
                     : fmt::format("Starting cold, because {}.",
                                   why_no_entry(request_.folders, cluster.spec.provider.name, traits_)));
            return false;
        }
        in_phase("Restoring a warm cluster", [&] {
            const std::chrono::seconds age(unix_time() - image->contents.created);
            if (age < -1min)
                fail("it was saved at {}, which is ahead of this host's clock", time_text(image->contents.created));
            if (age > warm_lifetime)
                fail<Damaged>("it was saved at {}, and has expired", time_text(image->contents.created));
            restore_disks(cluster, *image, [&] { copy_keys(folder_, cluster.paths.secrets(), cluster.paths); });
            restore_memories(cluster, *image, request_.host);
            resume_nodes(cluster);
        });
        mark_used(folder_);
        const auto addons = holds_addons(folder_) ? read_addon_records(folder_ / addons_file) : cluster.record.addons;
        use(cluster.briefly());
        cluster.record.addons = addons;
        return true;
    } catch (const std::exception& error) {
        throw_if_interrupted();
        if (out_of_time_or_space(cluster)) throw;
        note(fmt::format("Starting cold, because the warm entry is not usable: {}", error.what()));
        kill_machines(cluster);
        for (const auto& device : cluster.spec.devices) delete_disk(cluster.paths.root, 1, device);
        doubted_ = dynamic_cast<const Damaged*>(&error) == nullptr || !SavedImage::remove(folder_);
        return false;
    }
}

void WarmEntry::save(const Cluster& cluster) const {
    const Settings& settings = request_.settings;
    const bool one_limit = settings.is_given("KUBEVIRTCI_WARM_LIMIT"), with_addons = holds_addons(folder_);
    const std::uint64_t limit =
        with_addons && !one_limit ? usual_room_for_addons : settings["KUBEVIRTCI_WARM_LIMIT"].get<std::uint64_t>();
    const auto problem = breakage_of([&] {
        auto lock = Lock::if_free(lock_of(folder_));
        if (!lock || (fs::exists(folder_) && !doubted_)) return;  // another `up` of this plan was first
        in_phase("Saving it for warm starts", [&] {
            SavedImageDraft draft(folder_, std::move(*lock));
            copy_keys(cluster.paths.secrets(), draft.folder(), cluster.paths);
            if (!with_addons) write_warm_traits(draft.folder(), traits_);
            if (with_addons) write_addon_records(draft.folder() / addons_file, cluster.record.addons);
            save_memories(cluster, draft);
            save_disks(cluster, draft, Disks::without_hot_plugged);
            if (const auto bytes = disk_usage(draft.folder()); bytes > limit)
                fail("its {} are more than KUBEVIRTCI_WARM_LIMIT={}", rounded_size_text(bytes), size_text(limit));
            draft.commit(MemoryHost::of(request_.host));
            resume_nodes(cluster);
        });
        const auto kept = SavedImage::lease(folder_);
        trim_warm_cache(request_.folders, limit,
                        [&](const fs::path& other) { return one_limit || holds_addons(other) == with_addons; });
    });
    if (!problem) return;
    warn("the next `up` may be cold too, because this cluster could not be saved: " + *problem);
    resume_nodes(cluster);
}

}  // namespace kci
