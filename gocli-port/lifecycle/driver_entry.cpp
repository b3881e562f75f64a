#include "lifecycle/driver_entry.hpp"

#include "base/digest.hpp"
#include "cluster/identity.hpp"
#include "install/image_load.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/saving.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Tells two saves under one name apart, each of which has its own CA.
std::string identity_of_save(const fs::path& folder) { return short_digest(read_file_or_empty(folder / "saved.json")); }

/// The events also tell of the images of hooks, and of pods that an operator has made.
std::string image_pulled_by_tag(const Cluster& cluster) {
    for (const auto& event : cluster.api().list("/api/v1/events?fieldSelector=reason%3DPulling")) {
        const std::string message = text_at(event, "/message");
        if (!contains(message, "@sha256:")) return message.substr(message.rfind(' ') + 1);
    }
    return {};
}

bool settle(const Cluster& cluster, const DriverState& before) {
    // Saving may have used up the user's time.
    const Cluster timed = cluster.timed_for(Work::start).with_asked_time_anew();
    bool undisturbed = false;
    bring_recorded_driver(cluster, "Checking your driver",
                          [&] { undisturbed = settle_replugged_driver(timed, before); });
    return undisturbed;
}

/// The user may have helped a driver that did not come up.
bool is_changed_by_hand(const Cluster& cluster) {
    const std::string roles = "/apis/rbac.authorization.k8s.io/v1/";
    for (const std::string& path :
         Strings{"/api/v1/secrets", "/api/v1/configmaps", "/api/v1/namespaces", "/api/v1/nodes", "/api/v1/pods",
                 "/apis/apps/v1/daemonsets", "/apis/apps/v1/deployments", roles + "roles", roles + "rolebindings",
                 roles + "clusterroles", roles + "clusterrolebindings",
                 dra_path(cluster.spec.provider.dra_api, "deviceclasses")}) {
        for (const auto& object : cluster.api().list(path)) {
            for (const auto& fields : dig(object, "/metadata/managedFields")) {
                if (text_at(fields, "/manager").starts_with("kubectl")) return true;
            }
        }
    }
    return false;
}

}  // namespace

std::optional<DriverEntry> DriverEntry::of(const Request& request, const WarmEntry& below,
                                           const DriverPackage& package) {
    // Nothing tells when a device plugin has finished its look at the devices.
    if (!request.plan.mounts.empty() || request.plan.guest.device_api != DeviceApi::dra) return std::nullopt;
    const auto digest = digest_of(package);
    return digest ? std::optional(DriverEntry(request, below, package, *digest)) : std::nullopt;
}

DriverEntry::DriverEntry(const Request& request, const WarmEntry& below, const DriverPackage& package,
                         std::string digest)
    : request_(request), below_(below), package_(package), digest_(std::move(digest)), entry_(below.with_driver()) {}

bool DriverEntry::start(const Cluster& cluster, const std::function<void(const Cluster&)>& use) {
    if (!entry_.exists() || !below_.exists()) return false;
    SavedDriver saved;
    bool fits = false, started = false;
    {
        // So that neither is replaced between the look and the start.
        const Lock own(lock_of(entry_.folder()), "the driver's warm entry", Lock::Mode::shared),
            lower(lock_of(below_.folder()), "the warm entry", Lock::Mode::shared);
        if (breakage_of([&] { saved = read_saved_driver(entry_.folder()); })) return false;
        if (saved.digest != digest_) note("Your driver is installed anew, because its files or images have changed.");
        fits = saved.digest == digest_ && saved.below == identity_of_save(below_.folder()) &&
               !(saved.good_until && unix_time() > *saved.good_until);
        started = fits && entry_.start(cluster, Plugging::at_once, use);
    }
    if (fits && !started) SavedImage::remove(entry_.folder());
    if (!started) return false;
    mark_used(below_.folder());
    restored_ = std::move(saved.state);
    return true;
}

void DriverEntry::finish(const Cluster& cluster, OnFailure on_failure) {
    if (restored_) {
        // So that the next `up` does not fail in the same way.
        if (const auto failure = failure_of([&] { settle(cluster, *restored_); })) {
            SavedImage::remove(entry_.folder());
            throw Error(*failure);
        }
        return;
    }
    const BeforeDriver before(cluster.timed_for(Work::repair));
    install_recorded_driver(cluster, on_failure, package_);
    std::string obstacle;
    if (const auto problem =
            failure_of([&] { obstacle = obstacle_to_saving(cluster.timed_for(Work::repair), before); }))
        obstacle = *problem;
    if (obstacle.empty()) obstacle = save(cluster);
    if (!obstacle.empty()) note("The next `up` installs your driver again: " + obstacle);
}

std::string DriverEntry::obstacle_to_saving(const Cluster& cluster, const BeforeDriver& before) const {
    if (!below_.exists() || identity_of_save(below_.folder()) != identity_of_save(cluster.paths.origin()))
        return "the cache lacks the entry that this cluster has started from.";
    if (std::string obstacle = before.obstacle_to_unplugging(cluster); !obstacle.empty()) return obstacle;
    if (digest_of(package_) != digest_) return "it has changed during the start.";
    if (has_loaded_others_than(cluster, package_.images) || is_changed_by_hand(cluster))
        return "`kci image load` or kubectl has changed the cluster during the start.";
    const std::string pulled = image_pulled_by_tag(cluster);
    return pulled.empty() ? ""
                          : fmt::format("a node has pulled {}, whose tag may move. Give its digest or its archive.",
                                        printable(pulled));
}

std::string DriverEntry::save(const Cluster& cluster) const {
    const fs::path folder = cluster.paths.root / "with-driver";
    const std::shared_ptr<void> tidy_up(nullptr, [&](void*) { failure_of([&] { discard_directory(folder); }); });
    std::optional<SavedDriver> saved;
    const auto problem = failure_of([&] {
        const Cluster saving = cluster.timed_for(Work::repair);
        saved = {digest_, identity_of_save(below_.folder()), addons_to_save(saving).good_until,
                 state_of_driver(saving)};
        // Should kci be killed now, the next command mends the driver.
        cluster.record.own_driver_missing = true;
        save_record(cluster);
        write_entry(saving, folder, *saved);
    });
    if (problem && cluster.record.pending) throw Error(*problem);
    if (saved && !settle(cluster, saved->state)) return "it does not follow when its devices are plugged in anew.";
    if (problem) return *problem;
    return breakage_of([&] {
               entry_.publish(folder);
               discard_directory(folder);  // only now do the files count as the entry's
               mark_used(below_.folder());
               entry_.make_room();
           })
        .value_or("");
}

void DriverEntry::write_entry(const Cluster& cluster, const fs::path& folder, SavedDriver& saved) const {
    const auto origin = SavedImage::lease(cluster.paths.origin());
    SavedImageDraft draft(folder, Lock(lock_of(folder), "the driver's warm entry"));
    const ClusterPaths entry{draft.folder()};
    copy_secrets(cluster.paths, entry);
    // The entry's key must not open this cluster.
    write_file(entry.client_key(), generate_ssh_key().private_text.reveal());
    without_devices(cluster, Operation::Kind::save_driver, "save the cluster", [&] {
        in_phase("Saving it with your driver", [&] {
            saved.state.follows_plugging = withdraws_devices(cluster, saved.state);
            pause_for_copies(cluster, {entry}, [&] { save_changes(cluster, draft, origin, true); });
        });
    });
    write_saved_driver(draft.folder(), saved);
    draft.commit(MemoryHost::of(request_.host), origin.value().contents.created);
}

}  // namespace kci
