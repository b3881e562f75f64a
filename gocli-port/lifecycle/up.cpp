#include "lifecycle/up.hpp"

#include <set>

#include "base/digest.hpp"
#include "cluster/client_files.hpp"
#include "cluster/identity.hpp"
#include "lifecycle/addons.hpp"
#include "lifecycle/cache_sharing.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/failed_up.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/starts.hpp"
#include "lifecycle/warm_cache.hpp"
#include "request/addon_request.hpp"
#include "request/doctor.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Drop-ins count by their effect, and a later kci may give the very same files another.
bool has_same_dropins(const ClusterRecord& record, const Plan& plan) {
    if (!record.dropins_digest.empty()) return plan.dropins_digest == record.dropins_digest;
    // The released kci recorded only the effect, of which its own files for a proxy are part.
    GuestSpec as_released = plan.lasting;
    for (const auto role : {&GuestSpec::control_plane, &GuestSpec::worker}) {
        const FileTree& recorded = (record.guest.*role).files;
        for (const char* path : {"/etc/kci/boot.d/pull-proxy", "/etc/systemd/system/containerd.service.d/proxy.conf"}) {
            if (recorded.contains(path)) (as_released.*role).files[path] = recorded.at(path);
        }
    }
    return effect_of_dropins(as_released) == record.request.at("KUBEVIRTCI_DROPINS");
}

void require_same_request(const ClusterRecord& record, const Plan& plan) {
    auto wanted = plan.request;
    if (const std::string id = "KUBEVIRTCI_DROPINS";
        wanted.contains(id) && record.request.contains(id) && has_same_dropins(record, plan))
        wanted[id] = record.request.at(id);
    if (record.request == wanted && record.secret_request == plan.secret_request) return;
    const auto was = shown_request(record.request, record.secret_request),
               now = shown_request(wanted, plan.secret_request);
    std::set<std::string> names;
    for (const auto& request : {was, now}) {
        for (const auto& entry : request) names.insert(entry.first);
    }
    const auto value = [](const auto& request, const std::string& name) {
        return request.contains(name) ? request.at(name) : "the default";
    };
    std::string differences;
    for (const auto& name : names) {
        if (value(was, name) != value(now, name)) {
            differences += fmt::format("  {}: was {}, now {}\n", name, value(was, name), value(now, name));
        } else if (plan.secret_request.contains(name) &&
                   plan.secret_request.at(name) != record.secret_request.at(name)) {
            differences += fmt::format("  {}: differs in a part that is not shown\n", name);
        }
    }
    refuse(
        "the cluster {} exists with other settings:\n{}Nothing was changed. Run `kci down` first, or name another "
        "cluster with --prefix. `kci start` starts it as it is.",
        record.name, differences);
}

AddonSupplier supplier_for(const Request& request) {
    AddonSupplier supplier = addon_supplier(request.settings, request.folders, request.plan.guest);
    if (const auto facts = request.images.cached_facts()) supplier.on_nodes = facts->container_images;
    return supplier;
}

/// Installs the add-ons that the cluster lacks or has unready, and those that have changed.
void catch_up_on_addons(const Cluster& cluster, const Request& request) {
    std::vector<Addon> behind = request.plan.addons;
    // It does not read the node image, which a cluster that exists must not depend on.
    const AddonSupplier sources = addon_supplier(request.settings, request.folders, request.plan.guest);
    std::erase_if(behind, [&](const Addon& addon) {
        const AddonRecord* known = find_addon(cluster.record, addon.name);
        if (known != nullptr)
            return known->ready && (!addon.own || known->digest == addon.digest) && !sources.moved_since(*known, addon);
        // The released kci installed these two, and recorded none.
        return cluster.record.addons.empty() && (addon.name == "cdi" || addon.name == "multus");
    });
    if (behind.empty()) return;
    require_fit(cluster, behind);
    AddonSupplier supplier = supplier_for(request);
    supplier.cluster_may_have_images = true;
    put_addons(cluster, supplier.supply(behind));
}

/// False if there is no cluster, or only what an interrupted `up` left.
bool start_existing(const Request& request, const ClusterLocation& location, const UpOptions& options,
                    Backend& backend) {
    if (!fs::exists(location.paths.record())) return false;
    const Cluster existing(location.paths, read_record(location.paths.record()), options.run, backend);
    if (existing.record.stage == Stage::failed)
        fail("the VMs of a failed `up` of {} are kept. Run `kci down` first.", location.name);
    if (existing.record.stage == Stage::creating) {
        note("Removing what an interrupted `up` left.");
        return false;
    }
    require_same_request(existing.record, request.plan);
    existing.record.host_ports = request.plan.host_ports;
    reconcile(existing);
    catch_up_on_addons(existing, request);
    install_recorded_driver(existing, options.retain ? OnFailure::retain : OnFailure::undo);
    return true;
}

void finish_warm_start(const Cluster& cluster) {
    make_own(cluster, Keys::fresh);
    check_restored(cluster);
}

/// An add-on that is only slow must not cost the user a healthy cluster.
std::optional<std::string> lateness_of(const std::function<void()>& work) {
    try {
        work();
        return std::nullopt;
    } catch (const TimedOut& error) {
        return error.what();
    }
}

/// Up to the point at which the cluster is saved, with or without its add-ons.
StartKind start_shared(const Cluster& cluster, std::optional<WarmEntry>& entry, const ImageFacts& image) {
    const bool from_nearest = entry && entry->start_from_nearest(cluster.afresh());
    if (!from_nearest) {
        create_ssh_keys(cluster.paths);
        start_cold(cluster.afresh(), image.container_images);
    }
    if (entry) entry->save(cluster.afresh(), *entry);
    return from_nearest ? StartKind::nearest : StartKind::cold;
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
                         .own_driver = plan.own_driver,
                         .own_driver_missing = plan.own_driver.is_given(),
                         .qemu = request.host.qemu};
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
    const Plan& plan = request.plan;
    const Lock lock(lock_of(location.paths.root), "the cluster " + location.name);
    if (start_existing(request, location, options, backend)) return StartKind::existing;
    remove_cluster(location, backend);

    // All that can fail without a VM comes first.
    CacheSource shared(request);
    require_passed(check_host(request, location.paths));
    if (shared.take_node_image()) require_passed(check_image_tools(request));
    std::optional<std::vector<SuppliedAddon>> addons;
    const auto fetch_addons = [&]() -> const std::vector<SuppliedAddon>& {
        if (!addons) addons = supplier_for(request).supply(plan.addons);
        return *addons;
    };
    // Without a node image there is no warm entry either, so this need not wait for the build.
    if (!plan.addons.empty() && !request.images.cached_facts()) fetch_addons();
    NodeImage image =
        request.images.ensure(request.host, [&](const ImageFacts& facts) { request.check_against(facts); });
    // Only the released kci made images that do not name their source.
    if (plan.guest.has_topology() && image.driver_layer == image.provider_layer && image.facts.source.empty()) {
        fail(
            "the driver in the imported image is too old for a topology. Install kci-dra-driver and nvme-probe with "
            "kci, or import an image that this kci has built.");
    }
    std::optional<DriverPackage> driver;
    if (plan.own_driver.is_given())
        driver = read_driver(plan.own_driver, plan.guest.provider, image.provider_layer / "kubectl");
    auto bare = WarmEntry::of(request, image);
    auto whole = bare && !plan.addons.empty() ? std::optional(bare->with_addons()) : std::nullopt;
    if (bare) shared.take_warm_entry(*bare, whole);
    if (whole) whole->check_addons(supplier_for(request));
    if (!plan.addons.empty() && !(whole && whole->exists())) fetch_addons();
    const Cluster cluster = create_cluster(request, location, image, options.run, backend);
    image.locks.clear();

    StartKind kind = StartKind::cold;
    std::optional<std::string> late;
    try {
        auto& best = plan.addons.empty() ? bare : whole;
        const bool warm = best && best->start(cluster, Plugging::at_once, finish_warm_start);
        if (warm) kind = StartKind::warm;
        if (!warm && !(whole && bare->start(cluster.afresh(), Plugging::later, check_restored)))
            kind = start_shared(cluster, bare, image.facts);
        if (!plan.addons.empty()) {
            if (!warm) {
                kind = StartKind::cold;
                discard_directory(cluster.paths.origin());  // it lacks them
            }
            write_client_files(cluster);  // so that the user can watch them start
            late = lateness_of([&] { warm ? recheck_addons(cluster) : put_addons(cluster, fetch_addons()); });
        }
        // Add-ons may have used up the user's time, and the rest must not fail for that.
        const Cluster rest = plan.addons.empty() ? cluster : cluster.unhurried();
        if (!warm && whole && !late) whole->save(rest, *bare);
        if (!warm) make_own(rest.afresh(), Keys::fresh);
        write_client_files(rest);
        add_nfs_data(rest, plan.nfs_data);
        finish_creating(cluster);
    } catch (const Interrupted&) {
        const Uninterruptible finish_first("removing the unfinished cluster");
        remove_cluster(location, backend);
        throw;
    } catch (const std::exception& error) {
        end_failed_up(cluster, request.folders, options, error.what());
    }
    if (late) {
        fail("{}\nThe cluster itself is healthy, and is kept. Run the same `up` again to go on waiting, or `kci down`.",
             *late);
    }
    install_recorded_driver(cluster, options.retain ? OnFailure::retain : OnFailure::undo, driver);
    return kind;
}

}  // namespace kci
