#include "lifecycle/up.hpp"

#include "base/digest.hpp"
#include "cluster/client_files.hpp"
#include "cluster/host_links.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/failed_up.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/repeated_up.hpp"
#include "lifecycle/starts.hpp"
#include "lifecycle/supplies.hpp"

namespace kci {
namespace {

/// The steps from an empty folder to a usable cluster. One that does not apply to the request does nothing.
class Start {
  public:
    Start(const Cluster& cluster, const Plan& plan, Supplies& supplies)
        : cluster_(cluster), plan_(plan), supplies_(supplies) {}

    /// Each way to begin gives up if its entry is absent or fails, and leaves no VM then.
    StartKind run() {
        if (resume_the_finished_entry()) {
            await_the_addons_again();
            hand_over();
            return StartKind::warm;
        }
        StartKind kind = StartKind::cold;
        if (!resume_the_entry_without_addons()) {
            if (adapt_the_nearest_entry()) {
                kind = has_addons() ? StartKind::cold : StartKind::nearest;
            } else {
                boot_and_run_kubeadm();
            }
            save_without_addons();
        }
        install_the_addons();
        save_with_addons();
        make_own(rest().timed_for(Work::start), Keys::fresh);
        hand_over();
        return kind;
    }

    /// An add-on that is only slow must not cost the user a healthy cluster.
    std::optional<std::string> late_addon;

  private:
    bool resume_the_finished_entry() {
        const auto take_over = [](const Cluster& cluster) {
            make_own(cluster, Keys::fresh);
            check_restored(cluster);
        };
        if (supplies_.entry_with_driver && supplies_.entry_with_driver->start(cluster_, take_over)) return true;
        auto& entry = has_addons() ? supplies_.entry_with_addons : supplies_.bare_entry;
        return entry && entry->start(cluster_, Plugging::at_once, take_over);
    }

    bool resume_the_entry_without_addons() {
        auto& entry = supplies_.bare_entry;
        return has_addons() && entry && entry->start(cluster_.timed_for(Work::start), Plugging::later, check_restored);
    }

    bool adapt_the_nearest_entry() {
        return supplies_.bare_entry && supplies_.bare_entry->start_from_nearest(cluster_.timed_for(Work::start));
    }

    void boot_and_run_kubeadm() {
        create_ssh_keys(cluster_.paths);
        start_cold(cluster_.timed_for(Work::start), supplies_.image.facts.container_images);
    }

    void save_without_addons() {
        if (const auto& entry = supplies_.bare_entry) entry->save(cluster_.timed_for(Work::start), *entry);
    }

    void install_the_addons() {
        if (!has_addons()) return;
        discard_directory(cluster_.paths.origin());  // it lacks them
        if (plan_.addons_need_mounts()) attach_host_links(cluster_);
        work_on_addons([&] { put_addons(cluster_, supplies_.addons()); });
    }

    void await_the_addons_again() {
        if (has_addons()) work_on_addons([&] { recheck_addons(cluster_); });
    }

    void save_with_addons() {
        if (supplies_.entry_with_addons && supplies_.bare_entry && !late_addon)
            supplies_.entry_with_addons->save(rest(), *supplies_.bare_entry);
    }

    void hand_over() {
        write_client_files(rest());
        attach_host_links(rest());
        finish_creating(cluster_);
    }

    void work_on_addons(const std::function<void()>& work) {
        write_client_files(cluster_);  // for Helm, and so that the user can watch them start
        try {
            work();
        } catch (const TimedOut& error) {
            late_addon = error.what();
        }
    }

    [[nodiscard]] bool has_addons() const { return !plan_.addons.empty(); }
    /// Add-ons may have used up the user's time, and what follows them must not fail for that.
    [[nodiscard]] Cluster rest() const { return has_addons() ? cluster_.timed_for(Work::after_addons) : cluster_; }

    const Cluster& cluster_;
    const Plan& plan_;
    Supplies& supplies_;
};

StartKind make_cluster(const Request& request, Supplies& supplies, const ClusterLocation& location,
                       const UpOptions& options, Backend& backend) {
    const Cluster cluster = create_cluster(request, location, supplies.image, options.run, backend);
    supplies.image.locks.clear();

    Start start(cluster, request.plan, supplies);
    StartKind kind{};
    try {
        kind = start.run();
    } catch (const Interrupted&) {
        const Uninterruptible finish_first("removing the unfinished cluster");
        remove_cluster(location, backend);
        throw;
    } catch (const std::exception& error) {
        end_failed_up(cluster, request.folders, options, error.what());
    }
    if (start.late_addon) {
        fail("{}\nThe cluster itself is healthy, and is kept. Run the same `up` again to go on waiting, or `kci down`.",
             *start.late_addon);
    }
    const OnFailure on_failure = options.retain ? OnFailure::retain : OnFailure::undo;
    if (supplies.entry_with_driver) {
        supplies.entry_with_driver->finish(cluster, on_failure);
    } else {
        install_recorded_driver(cluster, on_failure, supplies.own_driver);
    }
    return kind;
}

}  // namespace

Cluster create_cluster(const Request& request, const ClusterLocation& location, const NodeImage& image, RunSettings run,
                       Backend& backend) {
    const Plan& plan = request.plan;
    ClusterRecord record{.name = location.name,
                         .id = random_hex(16),
                         .config_path = location.config_path,
                         .created = unix_time(),
                         .request = plan.request,
                         .secret_request = plan.secret_request,
                         .dropins_digest = plan.dropins_digest,
                         .guest = plan.guest,
                         .own_files = plan.own_files,
                         .image_variables = image.facts.variables,
                         .fixed_ports = plan.fixed_ports,
                         .host_ports = plan.host_ports,
                         .extra_ports = plan.extra_ports,
                         .mounts = plan.mounts,
                         .qemu = request.host.qemu};
    if (!plan.nfs_data.empty()) fs::create_directories(plan.nfs_data);
    record.adopt_mounts();
    record.own_driver = plan.own_driver;
    record.own_driver_missing = plan.own_driver.is_given();
    for (int node = 1; node <= plan.guest.nodes; ++node) record.nodes.push_back(new_node_record(plan.guest, node));
    for (const auto& addon : plan.addons) record.addons.push_back(planned_record(addon));
    // The folder never exists without its record, which is what marks it as ours.
    StagedDirectory staged(location.paths.root);
    write_record(ClusterPaths{staged.path()}.record(), record);
    adopt_image(image, plan.guest.machine.kernel, ClusterPaths{staged.path()}.image());
    staged.commit();
    return {location.paths, std::move(record), std::move(run), backend};
}

StartKind bring_up(const Request& request, const ClusterLocation& location, const UpOptions& options,
                   Backend& backend) {
    const Lock lock(lock_of(location.paths.root), "the cluster " + location.name);
    if (start_existing(request, location, options, backend)) return StartKind::existing;
    remove_cluster(location, backend);
    if (Supplies supplies(request, location); !request.is_outdated())
        return make_cluster(request, supplies, location, options, backend);
    const Request renewed = make_request(request.settings, request.folders);
    Supplies supplies(renewed, location);
    return make_cluster(renewed, supplies, location, options, backend);
}

}  // namespace kci
