#include "lifecycle/supplies.hpp"

#include "cluster/seed.hpp"
#include "lifecycle/cache_sharing.hpp"
#include "request/addon_request.hpp"
#include "request/doctor.hpp"

namespace kci {

AddonSupplier supplier_for(const Request& request) {
    AddonSupplier supplier = addon_supplier(request.settings, request.folders, request.plan.guest);
    if (const auto facts = request.images.cached_facts()) {
        supplier.on_nodes = facts->container_images;
        supplier.kubectl = request.images.provider_layer() / "kubectl";
    }
    return supplier;
}

Supplies::Supplies(const Request& request, const ClusterLocation& location) : request_(request) {
    const Plan& plan = request.plan;
    CacheSource shared(request);
    require_passed(check_host(request, location.paths));
    if (shared.take_node_image()) require_passed(check_image_tools(request));
    // Without a node image there is no warm entry either, so this need not wait for the build.
    if (!plan.addons.empty() && !request.images.cached_facts()) supplier_for(request).fetch_files(plan.addons);
    image =
        request.images.ensure(request.host, [&](const ImageFacts& facts) { check_plan_against(request.plan, facts); });
    request.add_older_kubelets(image);
    if (request.is_outdated()) return;
    if (plan.guest.has_topology() && image.driver_layer == image.provider_layer && image.facts.source.empty()) {
        fail(
            "the driver in the imported image is too old for a topology. Install kci-dra-driver and nvme-probe with "
            "kci, or import an image that this kci has built.");
    }
    if (image.driver_layer == image.provider_layer && policy_enforcer_in(image.driver_layer / "tools.tar").empty()) {
        warn(
            "the imported image is too old to enforce NetworkPolicies. Install kci with its driver, or import an image "
            "that this kci has built.");
    }
    if (plan.own_driver.is_given())
        own_driver = read_driver(plan.own_driver, plan.guest.provider, image.provider_layer / "kubectl",
                                 {download_source(request.settings, request.folders)});

    if (auto entry = WarmEntry::of(request, image)) {
        bare_entry.emplace(std::move(*entry));
        if (!plan.addons.empty()) entry_with_addons.emplace(bare_entry->with_addons());
        shared.take_warm_entry(*bare_entry, entry_with_addons);
    }
    if (bare_entry && own_driver) {
        if (auto entry = DriverEntry::of(request, entry_with_addons ? *entry_with_addons : *bare_entry, *own_driver))
            entry_with_driver.emplace(std::move(*entry));
    }
    if (entry_with_addons) entry_with_addons->check_addons(supplier_for(request));
    if (!plan.addons.empty() && !(entry_with_addons && entry_with_addons->exists())) addons();
}

const std::vector<SuppliedAddon>& Supplies::addons() {
    if (!addons_) addons_ = supplier_for(request_).supply(request_.plan.addons);
    return *addons_;
}

}  // namespace kci
