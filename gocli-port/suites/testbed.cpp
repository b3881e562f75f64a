#include "suites/testbed.hpp"

#include "lifecycle/reconciler.hpp"
#include "lifecycle/repeated_up.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::optional<ClusterRecord> finished_cluster(const ClusterLocation& location) {
    if (!fs::exists(location.paths.record())) return {};
    ClusterRecord record = read_record(location.paths.record());
    if (record.stage == Stage::creating || record.stage == Stage::failed) return {};
    return record;
}

/// A cluster that exists has chosen the provider, unless the user names one.
Environment with_provider_of(const std::optional<ClusterRecord>& record, Environment settings) {
    if (record) settings.emplace("KUBEVIRT_PROVIDER", record->request.at("KUBEVIRT_PROVIDER"));
    return settings;
}

}  // namespace

Testbed::Testbed(const Suite& suite, const SuiteOptions& options, const Folders& folders,
                 const ClusterLocation& location)
    : options_(options),
      location_(location),
      record_(finished_cluster(location)),
      needed_(suite.settings(record_ ? record_->guest.provider.kubernetes
                                     : make_request(options.settings({}), folders).plan.guest.provider.kubernetes)),
      request_(make_request(options.settings(with_provider_of(record_, needed_)), folders)) {
    const Strings lacking = unmet();
    if (lacking.empty()) return;
    if (!record_)
        refuse("the suite {} needs these, and your settings say otherwise:\n{}\nUnset yours, or add these to them.",
               suite.name, indent(join(lacking, "\n")));
    refuse(
        "the suite {} and your settings need these, which the cluster {} lacks:\n{}\nRun `kci down` first, or name "
        "another cluster with --prefix.",
        suite.name, location.name, indent(join(lacking, "\n")));
}

Strings Testbed::minors_ahead_of_a_kubelet() const {
    Strings minors;
    for (int minor = minor_number(guest().provider.kubernetes); std::ranges::any_of(
             guest().own_setups, [&](const auto& own) { return minor_number(own.second.provider.kubernetes) < minor; });
         --minor)
        minors.push_back(fmt::format("1.{}", minor));
    return minors;
}

Environment Testbed::settings() const {
    Environment has = record_ ? record_->request : request_.plan.request;
    has["KUBEVIRT_NUM_NODES"] = std::to_string(nodes());
    return has;
}

Strings Testbed::unmet() const {
    if (!record_) return unmet_settings(needed_, settings());
    Strings lacking = unmet_settings(comparable_request(*record_, request_.plan), settings());
    // The request lacks a need that is the default, or that the user has overruled.
    if (lacking.empty()) lacking = unmet_settings(needed_, settings());
    for (const auto& [id, value] : request_.plan.secret_request) {
        if (!record_->secret_request.contains(id) || record_->secret_request.at(id) != value)
            lacking.push_back(request_.settings.quote(setting_named(id)));
    }
    return lacking;
}

Cluster Testbed::ready() const {
    if (!record_) {
        for (const auto& warning : request_.plan.warnings) warn(warning);
        for (const auto& remark : request_.plan.notes) note(remark);
        bring_up(request_, location_, options_.up);
    }
    // The lock ends here, so that other commands can look into the cluster and change it while the tests run.
    const Lock lock(lock_of(location_.paths.root), "the cluster " + location_.name);
    Cluster cluster(location_.paths, read_record(location_.paths.record()), options_.up.run);
    if (cluster.record.stage != Stage::running || cluster.record.pending || cluster.running_nodes() < nodes())
        reconcile(cluster);
    if (record_) catch_up_on_addons(cluster, request_);
    return cluster;
}

}  // namespace kci
