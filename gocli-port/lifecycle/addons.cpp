#include "lifecycle/addons.hpp"

#include <set>
#include "base/digest.hpp"
#include "base/problems.hpp"
#include "guest/pki.hpp"
#include "install/addon_install.hpp"
#include "install/helm_release.hpp"
#include "install/workloads.hpp"
#include "lifecycle/reconciler.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

void record_supplied(ClusterRecord& cluster, const SuppliedAddon& supplied) {
    AddonRecord record = planned_record(supplied.addon);
    record.files = supplied.digests;
    record.awaited = awaited_objects(supplied);
    for (const auto& image : supplied.images) record.images.push_back(image.name);
    record.objects = references_to(supplied.plain_objects());
    for (const auto& chart : supplied.charts) record.releases.emplace(chart.release().name, chart.release().space);
    AddonRecord* known = find_addon(cluster, record.name);
    if (known != nullptr) {
        // What is to be undone stays in the record until the add-on is ready.
        std::set<Json> all(record.objects.begin(), record.objects.end());
        all.insert(known->objects.begin(), known->objects.end());
        record.objects = all;
        record.image_digests = known->image_digests;
        for (const auto& name : known->ready ? known->images : Strings()) record.image_digests.try_emplace(name);
    }
    (known == nullptr ? cluster.addons.emplace_back() : *known) = std::move(record);
}

std::map<std::string, std::string> digests_of_images(const SuppliedAddon& supplied) {
    std::map<std::string, std::string> digests;
    for (const auto& image : supplied.images) {
        if (!image.digest.empty()) digests[image.name] = image.digest;
    }
    return digests;
}

bool has_moved_tags(const AddonRecord& before, const SuppliedAddon& supplied) {
    return std::any_of(supplied.images.begin(), supplied.images.end(), [&](const PulledImage& image) {
        // An installation that was cut short has already put the new names in `images`.
        const bool was_there =
            before.image_digests.contains(image.name) || (before.ready && includes(before.images, image.name));
        return was_there && !image.digest.empty() && before.digest_of(image.name) != image.digest;
    });
}

/// Fits an add-on to what the cluster has of it, and uninstalls the charts that it no longer has.
void succeed(const Cluster& cluster, const AddonRecord& before, SuppliedAddon& supplied) {
    supplied.has_new_builds = has_moved_tags(before, supplied);
    auto dropped = before.releases;
    const auto identity = [](const Json& object) {
        return Json::array({dig(object, "/kind"), dig(object, "/metadata/name")});
    };
    std::set<Json> plain;
    for (const auto& object : before.objects) plain.insert(identity(object));
    for (auto& chart : supplied.charts) {
        chart.adopts = std::any_of(chart.expected.begin(), chart.expected.end(),
                                   [&](const Json& object) { return plain.contains(identity(object)); });
        dropped.erase({chart.release().name, chart.release().space});
    }
    for (const auto& [name, space] : dropped)
        for_addon(before.name, [release = HelmRelease{name, space}, &cluster] {
            uninstall(cluster.timed_for(Work::addons), release);
        });
}

void settle_addon(const Cluster& cluster, const SuppliedAddon& supplied, const Rollout& rollout) {
    AddonRecord& record = *find_addon(cluster.record, supplied.addon.name);
    for_addon(record.name, [&] { withdraw_dropped(cluster, record, rollout.installed()); });
    record.objects = references_to(supplied.plain_objects());
    // These outlast their release, so the next one must be able to take them over.
    for (const auto& object : supplied.charts.empty() ? Json() : rollout.installed()) {
        if (holds_others(object)) record.objects.push_back(object);
    }
    record.awaited = rollout.awaited();
    record.image_digests = digests_of_images(supplied);
    record.ready = true;
    save_record(cluster);
}

}  // namespace

AddonRecord planned_record(const Addon& addon) {
    return {.name = addon.name,
            .title = addon.title,
            .release = addon.release,
            .digest = addon.digest,
            .node_digest = addon.node_digest,
            .pinned = addon.pinned(),
            .first_disk = addon.first_disk,
            .modules = addon.modules};
}

AddonRecord* find_addon(ClusterRecord& record, const std::string& name) {
    for (auto& addon : record.addons) {
        if (addon.name == name) return &addon;
    }
    return nullptr;
}

void require_fit(const Cluster& cluster, const std::vector<Addon>& addons) {
    Problems problems;
    for (const auto& addon : addons) {
        const AddonRecord* known = find_addon(cluster.record, addon.name);
        if (addon.node_digest.empty() || (known != nullptr && known->node_digest == addon.node_digest)) continue;
        problems.check([&] {
            refuse(
                "the add-on {0} needs disks or node features that the cluster {1} was made without. Run `kci down`, "
                "and "
                "then `kci up` with it in KUBEVIRTCI_ADDONS.",
                addon.name, cluster.record.name);
        });
    }
    problems.require_none();
}

void put_addons(const Cluster& cluster, std::vector<SuppliedAddon> addons) {
    Strings titles;
    bool nodes_need_something = false;
    for (auto& supplied : addons) {
        if (const AddonRecord* known = find_addon(cluster.record, supplied.addon.name))
            succeed(cluster, *known, supplied);
        record_supplied(cluster.record, supplied);
        titles.push_back(supplied.addon.title);
        nodes_need_something |= !supplied.images.empty() || !supplied.addon.modules.empty();
    }
    save_record(cluster);
    if (nodes_need_something) {
        in_phase("Loading the add-ons' images and modules", [&] {
            for (const auto& supplied : addons)
                equip_nodes(cluster, cluster.record.node_numbers(), *find_addon(cluster.record, supplied.addon.name),
                            supplied.images);
        });
    }
    in_phase("Installing " + join(titles, ", "), [&] {
        install_addons(cluster, addons, [&](const SuppliedAddon& ready, const Rollout& rollout) {
            settle_addon(cluster.timed_for(Work::start), ready, rollout);
        });
    });
}

void recheck_addons(const Cluster& cluster) {
    for (auto& addon : cluster.record.addons) addon.ready = false;
    in_phase("Checking the add-ons", [&] {
        for (auto& addon : cluster.record.addons) {
            const Cluster timed = cluster.timed_for(Work::addons);
            for_addon(addon.name, [&] {
                timed.deadline.on_behalf_of({"the add-on " + addon.name}, [&] { await_objects(timed, addon.awaited); });
            });
            addon.ready = true;
        }
    });
}

void equip_new_node(const Cluster& cluster, int node, const PulledImages& images) {
    for (const auto& addon : cluster.record.addons) {
        std::vector<PulledImage> cached;
        for (const auto& name : addon.images) {
            if (auto image = images.cached(name)) {
                cached.push_back(std::move(*image));
            } else {
                warn(fmt::format("the cache no longer has {}, so the new node lacks it. `kci addon {}` brings it back.",
                                 name, addon.name));
            }
        }
        equip_nodes(cluster, {node}, addon, cached);
    }
}

SavedAddons addons_to_save(const Cluster& cluster) {
    SavedAddons saved{cluster.record.addons};
    const std::int64_t now = unix_time();
    for (const auto& secret : cluster.api().list("/api/v1/secrets")) {
        for (const auto& value : dig(secret, "/data")) {
            std::int64_t expiry = 0;
            breakage_of([&] { expiry = certificate_expiry(base64_decode(scalar_text(value))); });
            // Half of what is left is for the cluster that starts from the entry.
            if (const auto halfway = now + (expiry - now) / 2; expiry > now)
                saved.good_until = std::min(saved.good_until.value_or(halfway), halfway);
        }
    }
    return saved;
}

}  // namespace kci
