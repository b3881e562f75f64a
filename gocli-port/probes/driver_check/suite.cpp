#include "probes/driver_check/suite.hpp"

#include "cluster/driver_pods.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "inspect/health.hpp"
#include "install/workloads.hpp"
#include "lifecycle/reconciler.hpp"
#include "probes/driver_check/plugin_control.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

const std::string namespace_path = "/api/v1/namespaces/" + check_namespace;

/// It also mends what a killed run has left.
void remove_own_changes(const Cluster& cluster) {
    for (const auto& daemon_set : plugin_daemon_sets(cluster)) {
        if (!restore_daemon_set(cluster, daemon_set)) continue;
        await_objects(cluster, Json::array({reference_to(daemon_set)}));
    }
    cluster.api().remove(namespace_path);
    await_no_gap(cluster, "the namespace " + check_namespace + " to go",
                 [&] { return cluster.api().get(namespace_path).is_null() ? "" : "it is still there"; });
}

Strings evidence(const Trial& trial, const Strings& warnings_before) {
    constexpr int log_lines = 15;
    Strings lines;
    failure_of([&] {
        lines = trial.warnings();
        // Events are listed by name, so the new ones need not come last.
        std::erase_if(lines, [&](const std::string& line) { return includes(warnings_before, line); });
        append(lines, split(log_tail(trial.cluster(), plugin_pod(trial), log_lines), '\n'));
    });
    return redact_texts(lines);
}

CheckResult run_check(Trial& trial, const DriverCheck& check) {
    CheckResult result{check};
    const auto start = Clock::now();
    const Strings warnings_before = trial.warnings();
    Phase phase("Checking " + check.name);
    try {
        check.run(trial);
        phase.finish();
    } catch (const Inapplicable& reason) {
        phase.skip();
        result = {check, CheckVerdict::skipped, reason.what()};
    } catch (const Interrupted&) {
        throw;
    } catch (const std::exception& seen) {
        result = {check, CheckVerdict::failed, redact(seen.what()), evidence(trial, warnings_before)};
    }
    result.seconds = seconds_since(start);
    return result;
}

/// So that one failure does not cause the next. Returns why the driver is of no use any more, if it is not.
std::optional<std::string> recover(Trial& trial, const Strings& devices) {
    return failure_of([&] {
        restore_daemon_set(trial.cluster(), trial.subject.daemon_set);
        if (!trial.happens_soon([&] { return usable_devices(trial) == devices; }) && !plugin_pod(trial).is_null())
            trial.cluster().api().remove(pod_path(plugin_pod(trial)));
        expect_offer(trial, devices, 0);
        trial.clear();
    });
}

void run_checks(const Cluster& cluster, const Strings& chosen, CheckReport& report) {
    Trial trial(cluster, report.subject);
    const Strings devices = usable_devices(trial);
    std::optional<std::string> lasting;
    for (const auto& check : all_checks()) {
        if (!includes(chosen, check.name) || lasting) {
            report.results.push_back(
                {check, CheckVerdict::skipped,
                 includes(chosen, check.name) ? "the driver has not recovered: " + *lasting : "it was not chosen"});
            continue;
        }
        if (report.results.emplace_back(run_check(trial, check)).verdict == CheckVerdict::failed)
            lasting = recover(trial, devices);
    }
    report.hints = slow_probes(trial.cluster());
    if (const auto problem = failure_of([&] { trial.clear(); }))
        warn("the check's pods and claims could not be removed: " + *problem);
}

}  // namespace

DriverChecks all_checks() {
    DriverChecks checks;
    for (const auto& group : {slice_checks(), claim_checks(), report_checks(), hardware_checks(), restart_checks()})
        checks.insert(checks.end(), group.begin(), group.end());
    return checks;
}

Strings chosen_checks(const Strings& only, const Strings& skip) {
    Strings names;
    for (const auto& check : all_checks()) names.push_back(check.name);
    for (const auto& [flag, given] : {std::pair{"--only", only}, {"--skip", skip}}) {
        for (const auto& name : given) {
            if (!includes(names, name))
                refuse("{}=\"{}\" is no check.{} The checks are {}.", flag, printable(name), suggestion(name, names),
                       join(names, ", "));
        }
    }
    std::erase_if(names, [&](const std::string& name) {
        return (!only.empty() && !includes(only, name)) || includes(skip, name);
    });
    if (names.empty()) refuse("--only and --skip leave no check to run. Skip fewer.");
    return names;
}

CheckReport check_installed_driver(const Cluster& cluster, const CheckWishes& wishes, const Strings& chosen) {
    if (cluster.spec.provider.dra_api == DraVersion::v1alpha2)
        refuse("the checks are for the DRA of Kubernetes 1.31 and later, and this cluster is {}.",
               cluster.spec.provider.name);
    require_safe_to_borrow(cluster.timed_for(Work::repair));
    remove_own_changes(cluster.timed_for(Work::repair));
    CheckReport report{find_subject(cluster.timed_for(Work::repair), wishes)};
    const auto tidy_up = [&] {
        const Uninterruptible finish_first("putting the cluster back as it was");
        const auto problem = failure_of([&] {
            if (cluster.record.pending || cluster.running_nodes() < std::ssize(cluster.record.nodes))
                reconcile(cluster.timed_for(Work::after_addons), DriverWait::left_out);
            remove_own_changes(cluster.timed_for(Work::repair));
        });
        if (problem)
            warn("the cluster could not be put back as it was, and the next `driver check` tries again: " + *problem);
    };
    try {
        run_checks(cluster, chosen, report);
    } catch (const std::exception&) {
        tidy_up();
        throw;
    }
    tidy_up();
    return report;
}

}  // namespace kci
