#include "lifecycle/warm_cache.hpp"

#include "base/digest.hpp"
#include "cluster/identity.hpp"
#include "cluster/machines.hpp"
#include "cluster/plugging.hpp"
#include "cluster/seed.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/nearest_start.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/saving.hpp"
#include "lifecycle/start_turn.hpp"
#include "store/cache.hpp"
#include "store/saved_driver.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

/// Every node of such an entry holds all the add-ons' images, which for Ceph alone are several gigabytes.
constexpr std::uint64_t usual_room_for_addons = 60 * GiB;
const std::string addons_file = "addons.json";

bool holds_addons(const fs::path& entry) { return contains(entry.filename().string(), "-addons-"); }

/// Such a failure says nothing of the entry, and a cold start would meet it too.
bool is_the_hosts_fault(const Cluster& cluster, const std::exception& error) {
    return may_be_slowness(error) || (cluster.asked.timeout && cluster.deadline.expired()) ||
           free_space(cluster.paths.root) < 16 * MiB;
}

void require_current(const SavedContents& saved) {
    const std::chrono::seconds age(unix_time() - saved.created);
    if (age < -1min) fail("it was saved at {}, which is ahead of this host's clock", time_text(saved.created));
    if (has_expired(saved.created)) fail<Damaged>("it was saved at {}, and has expired", time_text(saved.created));
}

void undo_start(const Cluster& cluster) {
    kill_machines(cluster);
    for (const auto& node : cluster.record.nodes) {
        for (const auto& device : node.devices) delete_disk(cluster.paths.root, node.number, device);
    }
    for (const auto& folder : {cluster.paths.origin(), cluster.paths.layers(), cluster.paths.secrets()})
        remove_tree(folder);
}

}  // namespace

std::optional<WarmEntry> WarmEntry::of(const Request& request, const NodeImage& image) {
    const GuestSpec& guest = request.plan.guest;
    if (!request.settings.on("KUBEVIRTCI_WARM")) {
        note(fmt::format("Starting cold, because of {}.", request.settings.quote("KUBEVIRTCI_WARM")));
        return std::nullopt;
    }
    if (!can_be_saved(guest)) {
        const auto device = unsavable(guest.devices);
        note(fmt::format("Not using the warm cache: with {} a VM may depend on things that kci cannot save.",
                         device ? kind_called(device->kind).setting : "--qemu-args"));
        return std::nullopt;
    }
    const WarmTraits traits = warm_traits(request.plan, image, request.host);
    return WarmEntry(request, request.folders.warm() / (guest.provider.name + "-" + traits.key()), traits);
}

WarmEntry WarmEntry::with_addons() const {
    const std::string bare_key =
        folder_.filename().string() + (request_.plan.addons_need_mounts() ? " with mounts" : "");
    const std::string key = warm_key_with_addons(bare_key, request_.plan.addons);
    return {request_, folder_.parent_path() / (request_.plan.guest.provider.name + "-addons-" + key), traits_};
}

WarmEntry WarmEntry::with_driver() const {
    const Plan& plan = request_.plan;
    const DriverSource& driver = plan.own_driver;
    // Unlike the others, it depends on the devices that are plugged in later.
    const Json key{folder_.filename(), guest_json(plan.guest), driver.path, driver.values, driver.space, driver.images};
    const std::string name = fmt::format("{}{}-{}{}", plan.guest.provider.name, holds_addons(folder_) ? "-addons" : "",
                                         short_digest(key.dump()), driver_entry_suffix);
    WarmEntry entry(request_, folder_.parent_path() / name, traits_);
    entry.origin_ = folder_;
    return entry;
}

std::optional<std::pair<fs::path, WarmTraits>> WarmEntry::nearest() const {
    std::optional<std::pair<fs::path, WarmTraits>> best;
    std::pair<int, std::size_t> least;
    for (const auto& [entry, stored] : stored_warm_traits(request_.folders, request_.plan.guest.provider.name)) {
        const auto distance = stored.distance_to(traits_);
        if (!distance || entry == folder_) continue;
        // Of equals, the one with fewer layers, or each build of a driver would lie on all those before it.
        const std::pair work(*distance, list_directory(ClusterPaths{entry}.layers()).size());
        if (best && work >= least) continue;
        best = {entry, stored};
        least = work;
    }
    return best;
}

bool WarmEntry::try_entry(const Cluster& cluster, const fs::path& entry,
                          const std::function<void(const SavedImage&)>& start) {
    try {
        const auto image = SavedImage::lease(entry);
        if (!image) return false;
        require_current(image->contents);
        copy_secrets({entry}, cluster.paths);
        start(*image);
        mark_used(entry);
        created_ = image->contents.created;
        return true;
    } catch (const std::exception& error) {
        throw_if_interrupted();
        if (may_be_slowness(error))
            note("The warm entry is kept, as nothing shows it to be damaged. KUBEVIRTCI_WARM=false starts without it.");
        if (is_the_hosts_fault(cluster, error)) throw;
        note(fmt::format("Starting {}, because the warm entry is not usable: {}",
                         has_driver() || (entry == folder_ && nearest()) ? "from another" : "cold", error.what()));
        undo_start(cluster);
        const bool removed = dynamic_cast<const Damaged*>(&error) != nullptr && SavedImage::remove(entry);
        if (entry == folder_) doubted_ = !removed;
        return false;
    }
}

void WarmEntry::check_addons(const AddonSupplier& supplier) {
    SavedAddons saved;
    // Damage is found when the entry is used.
    if (breakage_of([&] { saved = read_saved_addons(folder_ / addons_file); })) return;
    const auto outdate = [&](const std::string& reason) {
        if (!std::exchange(outdated_, true)) note(fmt::format("The add-ons are installed anew, because {}.", reason));
    };
    if (saved.good_until && unix_time() > *saved.good_until)
        outdate("a certificate in their warm entry is near its end");
    for (const auto& addon : request_.plan.addons) {
        for (const auto& installed : saved.addons) {
            if (outdated_ || installed.name != addon.name) continue;
            if (const auto moved = supplier.moved_since(installed, addon)) outdate(*moved + " has changed");
        }
    }
}

bool WarmEntry::start(const Cluster& cluster, Plugging plugging, const std::function<void(const Cluster&)>& use) {
    if (outdated_ || is_only_for_reset()) return false;
    if (!exists() && holds_addons(folder_)) note("No warm entry has these add-ons yet, so they are installed.");
    if (!exists() && !holds_addons(folder_) && !nearest())
        note(fmt::format("Starting cold, because {}.",
                         why_no_entry(request_.folders, cluster.spec.provider.name, traits_)));
    return try_entry(cluster, folder_, [&](const SavedImage& image) {
        const auto turn = await_turn(request_, cluster.asked.timeout.value_or(4min) / 4);
        in_phase("Restoring a warm cluster", [&] {
            // From another file system it is a copy, for which there may be no room.
            if (const auto problem = breakage_of([&] { link_whole_tree(origin_, cluster.paths.origin()); }))
                warn("`kci reset` will have to start cold: " + *problem);
            restore(cluster.timed_for(Work::start), image, {.host = request_.host, .plugging = plugging});
        });
        const auto addons =
            holds_addons(origin_) ? read_saved_addons(origin_ / addons_file).addons : cluster.record.addons;
        use(cluster.timed_for(Work::start));
        cluster.record.addons = addons;
    });
}

bool WarmEntry::start_from_nearest(const Cluster& cluster) {
    const auto other = nearest();
    return other && try_entry(cluster, other->first, [&](const SavedImage& image) {
               note(fmt::format("The nearest warm entry differs in {}, which needs no new control plane.",
                                differences(traits_, other->second)));
               kci::start_from_nearest(cluster, image, other->second, traits_, request_.host);
           });
}

bool WarmEntry::is_only_for_reset() const { return holds_addons(folder_) && request_.plan.addons_need_mounts(); }

std::uint64_t WarmEntry::limit() const {
    const Settings& settings = request_.settings;
    if (holds_addons(folder_) && !settings.is_given("KUBEVIRTCI_WARM_LIMIT")) return usual_room_for_addons;
    return settings["KUBEVIRTCI_WARM_LIMIT"];
}

void WarmEntry::make_room() const {
    const bool one_limit = request_.settings.is_given("KUBEVIRTCI_WARM_LIMIT");
    const auto kept = SavedImage::lease(folder_), below = SavedImage::lease(origin_);
    trim_warm_cache(request_.folders, limit(),
                    [&](const fs::path& other) { return one_limit || holds_addons(other) == holds_addons(folder_); });
}

void WarmEntry::publish(const fs::path& saved) const {
    if (const auto bytes = disk_usage(saved); bytes > limit())
        fail("its {} are more than KUBEVIRTCI_WARM_LIMIT={}", rounded_size_text(bytes), size_text(limit()));
    if (const auto slot = CacheSlot::if_free(folder_); slot && (!exists() || doubted_ || has_driver()))
        slot->fill([&](const fs::path& staged) { link_tree(saved, staged); });
    make_room();
}

void WarmEntry::save(const Cluster& cluster, const WarmEntry& made_from) const {
    const fs::path origin = cluster.paths.origin();
    const auto problem = breakage_of([&] {
        in_phase("Saving it for warm starts", [&] {
            SavedImageDraft draft(origin, Lock(lock_of(origin), "the cluster's origin"));
            copy_secrets(cluster.paths, {draft.folder()});
            if (!holds_addons(folder_)) write_warm_traits(draft.folder(), traits_);
            if (holds_addons(folder_)) write_saved_addons(draft.folder() / addons_file, addons_to_save(cluster));
            pause_for_saving(cluster, fmt::format("rm -f {}", seeded_marker));
            save_memories(cluster, draft, SavedForm::mapped);
            save_disks(cluster, draft, SavedForm::mapped, Disks::without_hot_plugged);
            cluster.at_once({resume_nodes, [&](const Cluster&) {
                                 draft.commit(MemoryHost::of(request_.host), made_from.created_.value_or(unix_time()));
                             }});
            if (!is_only_for_reset()) publish(origin);
        });
    });
    if (!problem) return;
    warn("the next `up` may be cold too, because this cluster could not be saved: " + *problem);
    resume_nodes(cluster);
}

}  // namespace kci
