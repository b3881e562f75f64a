#include "lifecycle/repeated_up.hpp"

#include "lifecycle/addons.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/supplies.hpp"
#include "request/addon_request.hpp"
#include "request/upgrade_request.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Drop-ins count by their effect, and a later kci may give the very same files another.
bool has_same_dropins(const ClusterRecord& record, const Plan& plan) {
    if (!record.dropins_digest.empty()) return plan.dropins_digest == record.dropins_digest;
    // Version 1 of the record has only the effect, of which its own files for a proxy are part.
    GuestSpec as_released = plan.lasting;
    for (const auto role : {&GuestSpec::control_plane, &GuestSpec::worker}) {
        const FileTree& recorded = (record.guest.*role).files;
        for (const char* path : {"/etc/kci/boot.d/pull-proxy", "/etc/systemd/system/containerd.service.d/proxy.conf"}) {
            if (recorded.contains(path)) (as_released.*role).files[path] = recorded.at(path);
        }
    }
    return effect_of_dropins(as_released) == record.request.at("KUBEVIRTCI_DROPINS");
}

std::string upgrade_hint(const ClusterRecord& record, const Plan& plan) {
    const bool loses_dra = record.request.contains("KUBEVIRTCI_DRA") && !plan.request.contains("KUBEVIRTCI_DRA");
    const bool moves =
        comparable_request(record, plan).at("KUBEVIRT_PROVIDER") != record.request.at("KUBEVIRT_PROVIDER");
    return fmt::format("`{}kci upgrade{}` changes the running cluster, and keeps its data.\nOr start afresh. ",
                       loses_dra ? "KUBEVIRTCI_DRA=false " : "", moves ? " --to " + plan.guest.provider.name : "");
}

void require_same_request(const ClusterRecord& record, const Plan& plan) {
    const auto wanted = comparable_request(record, plan);
    if (record.request == wanted && record.secret_request == plan.secret_request) return;
    auto changes = changes_between(shown_request(record.request, record.secret_request),
                                   shown_request(wanted, plan.secret_request));
    for (const auto& [name, secret] : plan.secret_request) {
        if (record.secret_request.contains(name) && secret != record.secret_request.at(name))
            changes.try_emplace(name, name + ": differs in a part that is not shown");
    }
    std::string differences;
    bool needs_another = record.secret_request != plan.secret_request;
    for (const auto& [name, change] : changes) {
        needs_another |= name != "KUBEVIRT_PROVIDER" && !is_upgradable(name, record);
        differences += "  " + change + "\n";
    }
    refuse(
        "the cluster {} exists with other settings:\n{}Nothing was changed. {}Run `kci down` first, or name another "
        "cluster with --prefix. `kci start` starts it as it is.",
        record.name, differences, needs_another ? "" : upgrade_hint(record, plan));
}

}  // namespace

std::map<std::string, std::string> comparable_request(const ClusterRecord& record, const Plan& plan) {
    auto wanted = plan.request;
    if (const std::string id = "KUBEVIRTCI_DROPINS";
        wanted.contains(id) && record.request.contains(id) && has_same_dropins(record, plan))
        wanted[id] = record.request.at(id);
    // The record keeps the provider that the cluster was made with, since that may be its name.
    if (const std::string id = "KUBEVIRT_PROVIDER";
        wanted[id] == record.guest.provider.name && record.request.contains(id))
        wanted[id] = record.request.at(id);
    return wanted;
}

void catch_up_on_addons(const Cluster& cluster, const Request& request) {
    std::vector<Addon> behind = request.plan.addons;
    // It does not read the node image, which a cluster that exists must not depend on.
    const AddonSupplier sources = addon_supplier(request.settings, request.folders, request.plan.guest);
    std::erase_if(behind, [&](const Addon& addon) {
        const AddonRecord* known = find_addon(cluster.record, addon.name);
        return known != nullptr && known->ready && (!addon.own || known->digest == addon.digest) &&
               !sources.moved_since(*known, addon);
    });
    if (behind.empty()) return;
    require_fit(cluster, behind);
    AddonSupplier supplier = supplier_for(request);
    supplier.kubectl = cluster.paths.kubectl();
    supplier.cluster_may_have_images = true;
    put_addons(cluster, supplier.supply(behind));
}

bool start_existing(const Request& request, const ClusterLocation& location, const UpOptions& options,
                    Backend& backend) {
    if (!fs::exists(location.paths.record())) return false;
    const Cluster existing(location.paths, read_record(location.paths.record()), options.run, backend);
    if (existing.record.stage == Stage::failed)
        fail("the VMs of a failed `up` of {} are kept. Run `kci down` first.", location.name);
    if (existing.record.stage == Stage::creating) {
        note(fmt::format("Removing what an interrupted `{}` left.",
                         existing.record.forked_from.empty() ? "up" : "fork"));
        return false;
    }
    require_same_request(existing.record, request.plan);
    existing.record.dropins_digest = request.plan.dropins_digest;
    existing.record.host_ports = request.plan.host_ports;
    reconcile(existing);
    catch_up_on_addons(existing, request);
    install_recorded_driver(existing, options.retain ? OnFailure::retain : OnFailure::undo);
    return true;
}

}  // namespace kci
