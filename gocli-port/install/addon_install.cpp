#include "install/addon_install.hpp"

#include "base/shell.hpp"
#include "cluster/readiness.hpp"
#include "install/image_delivery.hpp"
#include "install/workloads.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string manager_of(const std::string& addon) { return "kci-" + addon; }

struct Installation {
    explicit Installation(const SuppliedAddon& supplied)
        : addon(supplied.addon), rollout(supplied, manager_of(addon.name)) {
        rollout.namespaces = {addon.moved_to};
        rollout.also_awaited = addon.ready;
        rollout.renews_pods = supplied.has_new_builds;
    }

    const Addon& addon;
    Rollout rollout;
    bool ready = false;
};

bool may_start(const Installation& one, const std::vector<Installation>& all) {
    return std::none_of(all.begin(), all.end(), [&](const Installation& other) {
        return !other.ready && includes(one.addon.after, other.addon.name);
    });
}

std::string names_of_unready(const std::vector<Installation>& all) {
    Strings names;
    for (const auto& one : all) {
        if (!one.ready) names.push_back(one.addon.name);
    }
    return join(names, ", ");
}

}  // namespace

void equip_nodes(const Cluster& cluster, const std::vector<int>& nodes, const AddonRecord& addon,
                 const std::vector<PulledImage>& images) {
    for_addon(addon.name, [&] {
        cluster.timed_for(Work::start).on_nodes(nodes, [&](const Cluster& job, int node) {
            if (addon.modules.empty()) return;
            job.guest(node).run(fmt::format("modprobe --all -- {} && cat >{}", shell_join(addon.modules),
                                            shell_quote("/etc/modules-load.d/kci-addon-" + addon.name + ".conf")),
                                join(addon.modules, "\n") + "\n");
        });
        for (const auto& image : images)
            deliver_images(cluster.timed_for(Work::addons), nodes, image.archive, image.name);
    });
}

Json awaited_objects(const SuppliedAddon& supplied) {
    Json awaited = workloads_among(supplied.expected());
    for (const auto& object : supplied.addon.ready) awaited.push_back(object);
    return awaited;
}

void install_addons(const Cluster& cluster, const std::vector<SuppliedAddon>& addons,
                    const std::function<void(const SuppliedAddon&, const Rollout&)>& on_ready) {
    std::vector<Installation> all(addons.begin(), addons.end());
    for (std::string unready; !(unready = names_of_unready(all)).empty();) {
        const Cluster timed = cluster.timed_for(Work::addons);
        await_no_gap(timed, (contains(unready, ",") ? "the add-ons " : "the add-on ") + unready, [&] {
            Strings gaps;
            for (auto& one : all) {
                if (one.ready || !may_start(one, all)) continue;
                std::string gap;
                for_addon(one.addon.name, [&] { gap = one.rollout.advance(timed); });
                gaps.push_back(one.addon.name + ": " + gap);
                if (!gap.empty()) continue;
                one.ready = true;
                on_ready(addons.at(&one - all.data()), one.rollout);
                return std::string();
            }
            return join(gaps, "\n");
        });
    }
}

void withdraw_dropped(const Cluster& cluster, const AddonRecord& addon, const Json& kept) {
    for (const auto& object : dropped_objects(cluster, addon.objects, kept)) {
        try {
            cluster.api().withdraw(object, manager_of(addon.name));
        } catch (const NotServed&) {
            // It has gone with its definition.
        }
    }
}

}  // namespace kci
