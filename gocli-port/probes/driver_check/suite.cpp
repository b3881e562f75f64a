#include "probes/driver_check/suite.hpp"

#include <list>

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

CheckResult outcome_of(Trial& trial, const DriverCheck& check) {
    CheckResult result{check};
    const auto start = Clock::now();
    try {
        check.run(trial);
    } catch (const Inapplicable& reason) {
        result = {check, CheckVerdict::skipped, reason.what()};
    } catch (const Interrupted&) {
        throw;
    } catch (const std::exception& seen) {
        result = {check, CheckVerdict::failed, redact(seen.what())};
    }
    result.seconds = seconds_since(start);
    return result;
}

CheckResult run_alone(Trial& trial, const DriverCheck& check) {
    Phase phase("Checking " + check.name);
    CheckResult result = outcome_of(trial, check);
    if (result.verdict == CheckVerdict::passed) phase.finish();
    if (result.verdict == CheckVerdict::skipped) phase.skip();
    return result;
}

bool has_failed(const CheckResult& result) { return result.verdict == CheckVerdict::failed; }

/// If not even their holder runs, that is the first one's failure, and the others have no result yet.
std::vector<CheckResult> run_side_by_side(const Cluster& cluster, Trial& trial, const DriverChecks& checks) {
    Strings names;
    for (const auto& check : checks) names.push_back(check.name);
    Phase phase("Checking " + join(names, ", "));
    DriverCheck holding = checks.front();
    holding.run = [](Trial& own) { own.holder(); };
    if (const CheckResult held = outcome_of(trial, holding); has_failed(held)) return {held};

    std::list<Cluster> connections;
    std::vector<std::function<void(const Deadline&)>> jobs;
    std::vector<CheckResult> results(checks.size());
    for (std::size_t index = 0; index < checks.size(); ++index) {
        const Cluster& own = connections.emplace_back(cluster.paths, cluster.record, cluster.asked, cluster.backend);
        own.watch_running_nodes();
        jobs.emplace_back([&, index, other = trial.companion(own)](const Deadline&) mutable {
            results[index] = outcome_of(other, checks[index]);
        });
    }
    in_parallel(cluster.deadline, jobs);
    if (std::ranges::none_of(results, has_failed)) phase.finish();
    return results;
}

/// Runs the first of the checks, and those that can keep it company.
std::vector<CheckResult> run_next(const Cluster& cluster, Trial& trial, DriverChecks checks) {
    const DriverCheck first = checks.front();
    std::erase_if(checks, [](const DriverCheck& check) { return check.company == Company::alone; });
    const Strings warnings_before = trial.warnings();
    auto results = first.company == Company::alone || checks.size() == 1 ? std::vector{run_alone(trial, first)}
                                                                         : run_side_by_side(cluster, trial, checks);
    for (auto& result : results) {
        if (has_failed(result)) result.log = evidence(trial, warnings_before);
    }
    return results;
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
    DriverChecks left = all_checks();
    std::erase_if(left, [&](const DriverCheck& check) { return !includes(chosen, check.name); });
    std::map<std::string, CheckResult> done;
    std::optional<std::string> lasting;
    while (!left.empty() && !lasting) {
        const auto results = run_next(cluster, trial, left);
        for (const auto& result : results) done[result.check.name] = result;
        std::erase_if(left, [&](const DriverCheck& check) { return done.contains(check.name); });
        if (std::ranges::any_of(results, has_failed)) lasting = recover(trial, devices);
    }
    for (const auto& check : all_checks()) {
        if (check.on_request && !includes(chosen, check.name)) continue;
        const std::string reason = includes(chosen, check.name)
                                       ? "the driver has not recovered: " + lasting.value_or("")
                                       : "it was not chosen";
        report.results.push_back(done.contains(check.name) ? done.at(check.name)
                                                           : CheckResult{check, CheckVerdict::skipped, reason});
    }
    report.hints = slow_probes(trial.cluster());
    if (const auto problem = failure_of([&] { trial.clear(); }))
        warn("the check's pods and claims could not be removed: " + *problem);
}

}  // namespace

DriverChecks all_checks() {
    DriverChecks checks;
    for (const auto& group :
         {slice_checks(), claim_checks(), report_checks(), hardware_checks(), restart_checks(), upheaval_checks()})
        checks.insert(checks.end(), group.begin(), group.end());
    return checks;
}

Strings chosen_checks(const Strings& only, const Strings& also, const Strings& skip) {
    Strings names, wanted = only;
    for (const auto& check : all_checks()) {
        names.push_back(check.name);
        if (only.empty() && !check.on_request) wanted.push_back(check.name);
    }
    append(wanted, also);
    for (const auto& [flag, given] : {std::pair{"--only", only}, {"--also", also}, {"--skip", skip}}) {
        for (const auto& name : given) {
            if (!includes(names, name))
                refuse("{}=\"{}\" is no check.{} The checks are {}.", flag, printable(name), suggestion(name, names),
                       join(names, ", "));
        }
    }
    std::erase_if(names, [&](const std::string& name) { return !includes(wanted, name) || includes(skip, name); });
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
            if (cluster.record.pending || std::ranges::any_of(cluster.record.node_numbers(), [&](int node) {
                    return cluster.trouble(node).has_value();
                }))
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
