#include "cli/command.hpp"
#include "documents/junit.hpp"
#include "inspect/driver_log.hpp"
#include "lifecycle/driver_reload.hpp"
#include "lifecycle/upgrade.hpp"
#include "model/addressing.hpp"
#include "plan/skew.hpp"
#include "probes/driver_check/suite.hpp"
#include "request/driver_request.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

Strings each_value(const Invocation& call, const std::string& option) {
    Strings values;
    for (const auto& [name, value] : call.arguments.options) {
        if (name == option) values.push_back(value);
    }
    return values;
}

Strings listed(const Invocation& call, const std::string& option) {
    return split(lower(join(each_value(call, option), ",")), ',');
}

int reload(Invocation& call) {
    DriverSource given{
        .path = call.operand(0), .values = each_value(call, "values"), .images = each_value(call, "image")};
    for (const auto& text : each_value(call, "set")) given.set.emplace_back(text);
    if (const auto space = call.arguments.value("namespace"))
        given.space = parse_value(setting_named("KUBEVIRTCI_DRA_DRIVER_NAMESPACE"), *space, "--namespace");
    given = with_full_paths(given);
    reload_driver(call.whole_cluster(), given, call.arguments.flag("retain") ? OnFailure::retain : OnFailure::undo,
                  call.folders, own_executable().parent_path());
    return 0;
}

int driver_logs(Invocation& call) {
    const auto cluster = call.running_cluster();
    cluster.watch_nothing();  // a node may be restarted meanwhile
    const std::string node = call.operand(0).empty() ? "" : node_name(cluster.record.node_called(call.operand(0)));
    show_driver_log(cluster, {node, !call.arguments.flag("no-follow")}, [](const std::string& line) { print(line); });
    return 0;
}

std::string account_of(const CheckResult& result) {
    return fmt::format("Rule: {}\nSeen: {}\n{}", result.check.rule, result.detail,
                       result.log.empty() ? "" : "Log:\n" + indent(join(result.log, "\n")) + "\n");
}

std::string junit_of(const CheckReport& report) {
    JunitSuite suite{report.subject.driver};
    for (const auto& result : report.results) {
        using enum JunitCase::Result;
        const auto outcome = result.verdict == CheckVerdict::passed   ? passed
                             : result.verdict == CheckVerdict::failed ? failed
                                                                      : skipped;
        suite.cases.push_back(
            {result.check.name, result.seconds, outcome, result.detail, outcome == failed ? account_of(result) : ""});
        suite.seconds += result.seconds;
    }
    return junit_xml("kci driver check", {suite});
}

int list_checks(const Invocation& call, const Strings& chosen) {
    Json list = Json::array();
    std::vector<Strings> rows{{"CHECK", "RULE"}};
    for (const auto& check : all_checks()) {
        if (!includes(chosen, check.name)) continue;
        list.push_back({{"name", check.name}, {"rule", check.rule}});
        rows.push_back({check.name, check.rule});
    }
    call.report(list, table_text(rows));
    return 0;
}

/// The check is to change only the provider. What cannot be done is refused here, and is not the driver's failure.
void arrange_upgrade(const Invocation& call, const Cluster& cluster, CheckWishes& wishes) {
    const ClusterRecord& record = cluster.record;
    Environment environment = call.environment;
    for (const char* id : {"KUBEVIRTCI_DRA", "K8S_FEATURE_GATES", "K8S_API_RUNTIME_CONFIG"})
        environment[id] = record.request.contains(id) ? record.request.at(id) : "";
    const Settings settings(environment, {}, Scope::everything);
    if (!record.guest.own_setups.empty())
        refuse("the check `upgrade` needs nodes that are all alike. Run `kci upgrade --to {}` first.",
               record.guest.provider.name);
    wishes.other_provider = provider_option(call);
    if (wishes.other_provider.empty())
        wishes.other_provider = fmt::format("k8s-1.{}", minor_number(record.guest.provider.kubernetes) + 1);
    if (wishes.other_provider == record.guest.provider.name)
        refuse("--to {} is the cluster's own provider. Give the next one, or the one before.", wishes.other_provider);
    const ClusterRecord target =
        make_upgrade_request(settings, call.folders, record, {.provider = wishes.other_provider}).target;
    if (target.dropins_digest != record.dropins_digest)
        refuse("the check `upgrade` needs the cluster's own drop-ins. Set KUBEVIRTCI_DROPINS as it was for `up`.");
    if (!share_dra(record.guest.provider, target.guest.provider))
        refuse("no claim outlasts the step to {}. Give another provider with --to.", wishes.other_provider);
    wishes.upgrade = [settings, folders = call.folders](const Cluster& job, const std::string& provider) {
        upgrade_cluster(job, make_upgrade_request(settings, folders, job.record, {.provider = provider}),
                        DriverWait::left_out);
    };
}

int check(Invocation& call) {
    const Strings chosen = chosen_checks(listed(call, "only"), listed(call, "also"), listed(call, "skip"));
    const auto option = [&](const char* name) { return trim(call.arguments.value(name).value_or("")); };
    CheckWishes wishes{option("driver"), option("class"), option("daemonset")};
    if (!option("config").empty()) wishes.read(option("config"));
    const fs::path junit = option("junit").empty() ? fs::path() : fs::absolute(option("junit"));
    if (!junit.empty() && (fs::is_directory(junit) || ::access(junit.parent_path().c_str(), W_OK) != 0))
        refuse("--junit={} cannot be written. Name a file in a folder of yours.", printable(option("junit")));
    if (call.arguments.value("to") && !includes(chosen, "upgrade"))
        refuse("--to is for the check `upgrade`. Add --also upgrade.");
    if (call.arguments.flag("list")) return list_checks(call, chosen);

    const auto start = Clock::now();
    const Cluster cluster = call.whole_cluster();
    wishes.prefers_worker = includes(chosen, "partition");
    if (includes(chosen, "upgrade")) arrange_upgrade(call, cluster, wishes);
    const CheckReport report = check_installed_driver(cluster, wishes, chosen);
    const Subject& subject = report.subject;
    Json checks = Json::array();
    std::vector<Strings> rows{{"CHECK", "RESULT", "SECONDS", "REASON"}};
    std::string failures;
    for (const auto& result : report.results) {
        checks.push_back({{"name", result.check.name},
                          {"rule", result.check.rule},
                          {"result", name_of(result.verdict)},
                          {"detail", result.detail},
                          {"log", result.log},
                          {"seconds", result.seconds}});
        const bool failed = result.verdict == CheckVerdict::failed;
        if (includes(chosen, result.check.name))
            rows.push_back({result.check.name, name_of(result.verdict), fmt::format("{:.1f}", result.seconds),
                            failed ? "see below" : result.detail});
        if (failed) failures += fmt::format("\n{} failed.\n{}", result.check.name, account_of(result));
    }
    if (!junit.empty()) write_file(junit, junit_of(report), 0644);
    call.report({{"version", 1},
                 {"ok", failures.empty()},
                 {"driver", subject.driver},
                 {"class", subject.device_class},
                 {"node", node_name(subject.node)},
                 {"seconds", seconds_since(start)},
                 {"checks", checks},
                 {"hints", report.hints}},
                fmt::format("The driver {}, with the class {} on {}:\n{}{}{}", subject.driver, subject.device_class,
                            node_name(subject.node), table_text(rows), failures,
                            report.hints.empty() ? "" : "\n" + join(report.hints, "\n") + "\n"));
    return failures.empty() ? 0 : 1;
}

}  // namespace

Subcommands driver_commands() {
    return {{"driver reload",
             "[PATH]",
             "Install a driver, or swap in a new build of it. Options are kept for the next time.",
             reload,
             {{"f,values", "FILE", "A values file for a chart. It may be repeated."},
              {"set", "KEY=VALUE", "A single value for a chart. It may be repeated."},
              {"namespace", "NAME", "The namespace of a chart's release. The default is the chart's name."},
              {"image", "IMAGE",
               "An archive, a name in Docker's or Podman's store, or - for standard input. It may be repeated."},
              {"retain", "", "If the driver fails, keep it to be looked at, and do not go back to the one before."}}},
            {"driver logs",
             "[NODE]",
             "Follow the driver's log across its restarts.",
             driver_logs,
             {{"no-follow", "", "Print what is there, and end."}}},
            {"driver check",
             "",
             "Test whether the driver keeps DRA's rules. Exits 1 if a check fails.",
             check,
             {{"only", "NAMES", "Run only these checks, separated by commas."},
              {"also", "NAMES", "Add those that run only on request: power-cut, partition and upgrade."},
              {"to", "PROVIDER", "Where the check `upgrade` goes, and comes back from. The default is the next minor."},
              {"skip", "NAMES", "Leave these checks out."},
              {"list", "", "List the checks and their rules, and run none."},
              {"config", "FILE", "A claim's parameters, and a command that proves a device works."},
              {"junit", "FILE", "Also write the results as JUnit XML."},
              {"driver", "NAME", "The driver, if the cluster has several."},
              {"class", "NAME", "The DeviceClass to claim from. The default is the first that has a free device."},
              {"daemonset", "NS/NAME", "The driver's DaemonSet, if kci cannot tell."},
              output_option}}};
}

}  // namespace kci
