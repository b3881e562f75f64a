#include "install/addon_install.hpp"

#include "base/shell.hpp"
#include "cluster/readiness.hpp"
#include "guest/container_images.hpp"
#include "install/workloads.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string manager_of(const std::string& addon) { return "kci-" + addon; }

/// One add-on on its way into the cluster.
class Installation {
  public:
    explicit Installation(const SuppliedAddon& supplied)
        : addon(supplied.addon), objects_(in_applying_order(supplied.objects)), awaited_(awaited_objects(supplied)) {}

    const Addon& addon;
    bool ready = false;

    /// Does what can be done now, and returns what is still missing.
    std::string advance(const Cluster& cluster) {
        try {
            // With a manager of its own, an add-on can set single fields of another's object.
            for (; applied_ < objects_.size(); ++applied_)
                cluster.api().apply(Json::array({objects_[applied_]}), manager_of(addon.name));
            for (; seen_ready_ < awaited_.size(); ++seen_ready_) {
                if (const std::string gap = object_gap(cluster, awaited_[seen_ready_]); !gap.empty())
                    return fmt::format("{}: {}{}", object_title(awaited_[seen_ready_]), gap, other_pods(cluster));
            }
        } catch (const TransportError& error) {
            return error.what();  // as from a webhook that has yet to start
        } catch (const NotServed& error) {
            // Only a program can still define the kind.
            if (std::none_of(awaited_.begin(), awaited_.end(), is_workload)) throw;
            return error.what();
        }
        ready = true;
        return {};
    }

  private:
    /// The pods that an operator makes are in no manifest.
    [[nodiscard]] std::string other_pods(const Cluster& cluster) const {
        const Json& object = awaited_[seen_ready_];
        if (is_workload(object)) return {};
        for (const auto& space : objects_) {
            if (text_at(space, "/kind") != "Namespace") continue;
            const std::string reason = waiting_reason(cluster, text_at(space, "/metadata/name"), "");
            if (!reason.empty()) return "; " + reason;
        }
        return {};
    }

    Json objects_, awaited_;
    std::size_t applied_ = 0, seen_ready_ = 0;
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

void equip_node(const Cluster& cluster, int node, const AddonRecord& addon, const std::vector<PulledImage>& images) {
    for_addon(addon.name, [&] {
        if (!addon.modules.empty()) {
            cluster.afresh().guest(node).run(
                fmt::format("modprobe --all -- {} && cat >{}", shell_join(addon.modules),
                            shell_quote("/etc/modules-load.d/kci-addon-" + addon.name + ".conf")),
                join(addon.modules, "\n") + "\n");
        }
        for (const auto& image : images) {
            Phase::detail(image.name);
            load_image_archive(cluster.patiently().guest(node), runtime_called(cluster.spec.runtime), image.archive);
        }
    });
}

Json awaited_objects(const SuppliedAddon& supplied) {
    Json awaited = workloads_among(supplied.objects);
    for (const auto& object : supplied.addon.ready) awaited.push_back(object);
    return awaited;
}

void install_addons(const Cluster& cluster, const std::vector<SuppliedAddon>& addons,
                    const std::function<void(const SuppliedAddon&)>& on_ready) {
    std::vector<Installation> all(addons.begin(), addons.end());
    for (std::string unready; !(unready = names_of_unready(all)).empty();) {
        const Cluster timed = cluster.patiently();
        await_no_gap(timed, (contains(unready, ",") ? "the add-ons " : "the add-on ") + unready, [&] {
            Strings gaps;
            for (auto& one : all) {
                if (one.ready || !may_start(one, all)) continue;
                for_addon(one.addon.name, [&] { gaps.push_back(one.addon.name + ": " + one.advance(timed)); });
                if (!one.ready) continue;
                on_ready(addons.at(&one - all.data()));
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
