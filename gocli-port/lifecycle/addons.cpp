#include "lifecycle/addons.hpp"

#include "base/problems.hpp"
#include "install/addon_install.hpp"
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
    AddonRecord* known = find_addon(cluster, record.name);
    (known == nullptr ? cluster.addons.emplace_back() : *known) = std::move(record);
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

void put_addons(const Cluster& cluster, const std::vector<SuppliedAddon>& addons) {
    Strings titles;
    bool nodes_need_something = false;
    for (const auto& supplied : addons) {
        record_supplied(cluster.record, supplied);
        titles.push_back(supplied.addon.title);
        nodes_need_something |= !supplied.images.empty() || !supplied.addon.modules.empty();
    }
    save_record(cluster);
    if (nodes_need_something) {
        in_phase("Loading the add-ons' images and modules", [&] {
            cluster.on_each_node([&](const Cluster& job, int node) {
                for (const auto& supplied : addons)
                    equip_node(job, node, *find_addon(job.record, supplied.addon.name), supplied.images);
            });
        });
    }
    in_phase("Installing " + join(titles, ", "), [&] {
        install_addons(cluster, addons, [&](const std::string& name) {
            find_addon(cluster.record, name)->ready = true;
            save_record(cluster);
        });
    });
}

void recheck_addons(const Cluster& cluster) {
    for (auto& addon : cluster.record.addons) addon.ready = false;
    in_phase("Checking the add-ons", [&] {
        for (auto& addon : cluster.record.addons) {
            const Cluster timed = cluster.patiently();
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
        equip_node(cluster, node, addon, cached);
    }
}

}  // namespace kci
