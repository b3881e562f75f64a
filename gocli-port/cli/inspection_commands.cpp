#include <boost/algorithm/string/replace.hpp>

#include "cli/command.hpp"
#include "cluster/gates.hpp"
#include "devices/kinds.hpp"
#include "inspect/logs.hpp"
#include "inspect/status.hpp"
#include "model/addressing.hpp"
#include "probes/selector_judge.hpp"
#include "probes/verify.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr int not_usable = 3, no_cluster = 4;

int status(Invocation& call) {
    const std::string& name = call.location.name;
    const bool strict = call.arguments.flag("healthy");
    if (!fs::exists(call.location.paths.record())) {
        call.report({{"name", name}, {"state", "absent"}, {"healthy", false}}, fmt::format("{}: absent\n", name));
        return no_cluster;
    }
    ClusterRecord record;
    if (const auto damage = breakage_of([&] { record = read_record(call.location.paths.record()); })) {
        call.report({{"name", name}, {"state", "broken"}, {"healthy", false}, {"problems", Strings{*damage}}},
                    fmt::format("{}: broken\n{}\n", name, indent(*damage)));
        return not_usable;
    }
    const Cluster cluster(call.location.paths, record, call.run_settings());
    const ClusterStatus found = full_status(cluster);
    const bool running = found.state == ClusterStatus::State::running;
    std::string text =
        fmt::format("{}: {}{}\n", name, name_of(found.state), running && !found.healthy() ? ", but unwell" : "");
    for (const auto& problem : found.findings.empty() ? found.problems : Strings()) text += indent(problem) + "\n";
    Json findings = Json::array();
    for (const auto& finding : found.findings) {
        findings.push_back({{"what", finding.what}, {"cause", finding.cause}, {"remedy", finding.remedy}});
        text += "  " + boost::replace_all_copy(finding.text(), "\n", "\n  ") + "\n";
    }
    Strings hints;
    if (running) failure_of([&] { hints = slow_probes(cluster.allowing(10s)); });
    for (const auto& hint : hints) text += indent(hint) + "\n";
    Json nodes = Json::array();
    std::vector<Strings> rows{{"NODE", "ADDRESS", "VM", "NVME"}};
    const bool has_skew = !cluster.spec.own_setups.empty();
    if (has_skew) rows.front().emplace_back("KUBELET");
    for (const auto& node : cluster.record.nodes) {
        const auto pid = cluster.vm(node.number).pid();
        const std::string address = node_address(node.number, cluster_families(cluster.spec.single_stack).front());
        nodes.push_back({{"name", node_name(node.number)},
                         {"address", address},
                         {"running", pid.has_value()},
                         {"role", name_of(node.role)},
                         {"provider", cluster.spec.provider_of(node.number).name},
                         {"fault", node.fault ? Json(name_of(*node.fault)) : Json()},
                         {"pid", pid ? Json(*pid) : Json()}});
        rows.push_back({node_name(node.number), address, pid ? fmt::format("process {}", *pid) : "not running",
                        std::to_string(of_kind(node.devices, default_kind).size())});
        if (has_skew) rows.back().push_back(cluster.spec.provider_of(node.number).name);
    }
    call.report({{"name", name},
                 {"state", name_of(found.state)},
                 {"healthy", found.healthy()},
                 {"problems", found.problems},
                 {"findings", findings},
                 {"hints", hints},
                 {"provider", cluster.spec.provider.name},
                 {"kubernetes", kubernetes_in(cluster.record.image_variables)},
                 {"folder", cluster.paths.root},
                 {"nodes", nodes}},
                text + table_text(rows));
    return (strict ? found.healthy() : running) ? 0 : not_usable;
}

int list(Invocation& call) {
    Json clusters = Json::array();
    std::vector<Strings> rows{{"NAME", "STATE", "PROVIDER", "NODES", "SCOPE", "DISK"}};
    for (const auto& paths : all_clusters(call.folders.clusters())) {
        const std::uint64_t bytes = paths.own_bytes();
        ClusterRecord record{.name = paths.name()};
        std::string state = name_of(ClusterStatus::State::broken);
        const auto damage = breakage_of([&] {
            record = read_record(paths.record());
            state = name_of(quick_status({paths, record, {}}).state);
        });
        if (damage) warn(*damage);
        clusters.push_back({{"name", record.name},
                            {"state", state},
                            {"provider", record.guest.provider.name},
                            {"nodes", record.nodes.size()},
                            {"configPath", record.config_path},
                            {"bytes", bytes},
                            {"folder", paths.root}});
        rows.push_back({record.name, state, record.guest.provider.name, std::to_string(record.nodes.size()),
                        record.config_path, rounded_size_text(bytes)});
    }
    call.report(clusters, table_text(rows));
    return 0;
}

int logs(Invocation& call) {
    const auto cluster = call.cluster();
    const auto judge = [&](const Strings& selectors, const auto& devices) {
        // The other reasons for which a pod is pending are worth having without these.
        Judgements judgements = judge_nothing(selectors, devices);
        failure_of([&] { judgements = judge_selectors(cluster.allowing(30s), selectors, devices); });
        return judgements;
    };
    in_phase("Collecting logs", [&] { collect_logs(cluster, fs::absolute(call.operand(0)), judge); });
    if (const std::string missing = read_file(fs::path(call.operand(0)) / "missing.txt"); !missing.empty())
        note("Not collected:\n" + indent(missing));
    return 0;
}

int verify(Invocation& call) {
    const auto cluster = call.settled_cluster();
    for (const auto& node : cluster.record.nodes) {
        if (node.fault) throw Error(cluster.trouble(node.number).value().text());
    }
    Json gates = Json::array(), probes = Json::array();
    std::string text;
    bool passed = true;
    const auto add_line = [&](bool right, const std::string& line) {
        text += fmt::format("{} {}\n", right ? "[ OK ]" : "[ERR ]", line);
        passed = passed && right;
    };
    std::vector<GateReading> readings;
    in_phase("Reading the feature gates", [&] { readings = read_gates(cluster.timed_for(Work::moment)); });
    for (const auto& reading : readings) {
        add_line(reading.right(), reading.describe());
        gates.push_back({{"component", reading.component},
                         {"node", reading.node},
                         {"gate", reading.gate},
                         {"wanted", reading.wanted},
                         {"reported", reading.reported ? Json(*reading.reported) : Json()}});
    }
    // With a gate wrong, a pod would only hang or run without its device.
    if (passed) {
        in_phase("Running a pod on each node", [&] {
            for (const auto& result : run_probe_pods(cluster.timed_for(Work::start))) {
                add_line(result.passed,
                         fmt::format("pod on {}: {}", result.node, join(split(result.output, '\n'), "; ")));
                probes.push_back({{"node", result.node}, {"ok", result.passed}, {"output", result.output}});
            }
        });
    }
    const bool pods_passed = passed, has_dra = cluster.spec.device_api == DeviceApi::dra;
    const SliceSurvey survey = has_dra && passed ? survey_slices(cluster.timed_for(Work::moment)) : SliceSurvey();
    for (const auto& fault : survey.faults) add_line(false, "slices: " + fault);
    if (has_dra && passed)
        add_line(true,
                 fmt::format("slices: {} with {} devices, and each pool is complete", survey.slices, survey.devices));
    call.report({{"ok", passed},
                 {"gates", gates},
                 {"pods", probes},
                 {"slices", {{"count", survey.slices}, {"devices", survey.devices}, {"problems", survey.faults}}}},
                text);
    require_gates(readings);
    if (pods_passed && !passed) fail("the slices are not right. `kci driver logs` shows what the driver says.");
    if (passed && survey.slices > 0) note("`kci driver check` tests the driver itself.");
    if (!passed) fail("a pod failed. `kci devices` and `kci logs DIR` show more.");
    return 0;
}

}  // namespace

Subcommands inspection_commands() {
    return {
        {"status",
         "",
         "Say whether it works, and what is broken. Exits 3 if stopped or broken, 4 if absent.",
         status,
         {{"healthy", "", "Exit 3 also if it runs, but something in it is unwell."}, output_option}},
        {"list", "", "List your clusters.", list, {output_option}},
        {"logs", "DIR", "Collect logs and objects, without secrets.", logs},
        {"verify", "", "Prove the gates on each component, and drive a device from a pod.", verify, {output_option}}};
}

}  // namespace kci
