#include "cli/command.hpp"
#include "devices/kinds.hpp"
#include "inspect/status.hpp"
#include "jobs/job_executor.hpp"
#include "jobs/parcel.hpp"
#include "jobs/runner_image.hpp"
#include "lanes/flakes.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_check.hpp"
#include "lanes/lane_export.hpp"
#include "lanes/lane_report.hpp"
#include "lanes/lane_suite.hpp"
#include "lanes/scheduler.hpp"
#include "model/image_name.hpp"
#include "request/doctor.hpp"
#include "request/request.hpp"
#include "settings/shown_values.hpp"
#include "settings/values.hpp"
#include "store/secrets.hpp"
#include "store/shared_cache.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

const std::string default_runner_image = "kci-runner:latest";

Strings chosen_names(const Invocation& call) {
    return {call.arguments.operands.begin() + 1, call.arguments.operands.end()};
}

std::optional<int> count_flag(const Invocation& call, const std::string& flag, std::uint64_t most) {
    const auto typed = call.arguments.value(flag);
    if (!typed) return std::nullopt;
    return parse_value({.type = ValueType::integer, .least = 1, .most = most}, *typed, "--" + flag).get<int>();
}

std::string image_flag(const Invocation& call) {
    std::string image = call.arguments.value("image").value_or(default_runner_image);
    if (!ImageName::parse(image))
        refuse("--image=\"{}\" is not valid. Give a container image's name.", printable(image));
    return image;
}

/// The lanes that the operands name, checked as far as is possible without the host that will run them.
Lanes chosen_lanes(const Invocation& call) {
    for (const char* flag : {"provider", "prefix", "timeout"}) {
        if (call.arguments.value(flag))
            refuse("--{} does not apply to lanes. The lane file gives providers, names and time limits.", flag);
    }
    Lanes lanes = select_lanes(read_lanes(call.operand(0)), chosen_names(call));
    for (auto& lane : lanes) {
        lane.repeat = count_flag(call, "repeat", max_repeats).value_or(0);
        in_lane(lane, [&] { lane.only_shard = count_flag(call, "shard", lane.shards).value_or(0); });
        if (lane.shards == 1) lane.only_shard = 0;
        hide_secrets_of(lane.variables);
        in_lane(lane,
                [&] { fit_to_suite(lane, chosen_provider(lane_settings(lane, call.environment)), call.environment); });
    }
    return lanes;
}

int lane_list(Invocation& call) {
    Json list = Json::array();
    std::vector<Strings> rows{{"LANE", "PROVIDER", "TIMEOUT", "SETTINGS"}};
    LaneChecker checker(call.environment, call.folders);
    for (const auto& lane : chosen_lanes(call)) {
        in_lane(lane, [&] { checker.check(lane); });
        Strings settings;
        Environment shown, variables;
        for (const auto& [name, value] : lane.variables) variables[name] = masked(value);
        for (const auto& [name, typed] : lane.settings) {
            const std::string& value = shown[name] = redact(shown_value(setting_named(name), typed));
            if (name != "KUBEVIRT_PROVIDER") settings.push_back(name + "=" + printable(value));
        }
        rows.push_back({lane.name, lane.provider(), fmt::format("{} s", lane.timeout.count()), join(settings, " ")});
        list.push_back({{"name", lane.name},
                        {"provider", lane.provider()},
                        {"settings", shown},
                        {"env", variables},
                        {"command", redact(lane.command)},
                        {"shards", lane.shards},
                        {"setup", redact(lane.setup)},
                        {"teardown", redact(lane.teardown)},
                        {"retries", lane.retries},
                        {"optional", lane.optional},
                        {"timeoutSeconds", lane.timeout.count()}});
    }
    call.report(list, table_text(rows));
    checker.require_able_host();
    return 0;
}

LanePlaces lane_places(Invocation& call) {
    const std::string binary = call.environment["KUBEVIRTCI_BINARY"];
    const auto kci = binary.empty() ? own_executable() : find_program(binary);
    if (!kci) refuse("KUBEVIRTCI_BINARY={} is not a program. Name the kci binary, or unset it.", printable(binary));
    const fs::path artifacts = call.artifacts_folder();
    fs::create_directories(artifacts);
    const std::string push_to = call.arguments.value("push").value_or("");
    return {*kci, call.folders.state / "lanes", artifacts, call.arguments.flag("retain"),
            push_to.empty() ? "" : SharedCache(push_to, "--push", call.folders).title()};
}

std::vector<LaneResult> run_here(Invocation& call, const Lanes& lanes) {
    if (call.arguments.value("image")) refuse("--image is for Jobs. Name their cluster with --on, or leave it out.");
    LaneBudget budget{.lanes = count_flag(call, "jobs", max_lanes)};
    // Every lane is planned first, so that a mistake in the last one does not show after an hour.
    std::vector<LaneDemand> demands;
    std::vector<int> most_clusters;
    LaneChecker checker(call.environment, call.folders);
    for (const auto& lane : lanes) {
        in_lane(lane, [&] {
            const Request request = checker.check(lane);
            const GuestSpec& guest = request.plan.guest;
            demands.push_back({guest.total(&Machine::cpus), guest.total(&Machine::memory)});
            for (const auto& port : request.plan.fixed_ports) demands.back().ports.push_back(port.second);
            most_clusters.push_back(can_be_saved(guest) && lane.only_shard == 0 ? lane.shards : 1);
            budget.cpus = request.host.cpus;
            budget.memory = request.host.memory / 8 * 7;  // the rest is for QEMU itself and the tests
        });
    }
    checker.require_able_host();
    budget.memory -= std::min(budget.memory, running_clusters(call.folders.clusters()).memory);
    for (std::size_t index = 0; index < lanes.size(); ++index)
        demands[index] = with_copies(demands[index], most_clusters[index], budget);
    const LanePlaces places = lane_places(call);
    const Strings withheld = withheld_variables(call.environment);
    if (!withheld.empty())
        note(fmt::format("Lanes take their settings from the file, and do not inherit {}.", join(withheld, ", ")));
    for (const auto& name : withheld) ::unsetenv(name.c_str());

    HostExecutor executor(lanes, demands, budget, places);
    return run_lanes(lanes, executor);
}

std::vector<LaneResult> run_as_jobs(Invocation& call, const Lanes& lanes) {
    if (!call.arguments.value("image")) refuse("--on needs --image. `kci lane image` builds one.");
    for (const char* flag : {"retain", "push"}) {
        if (call.arguments.value(flag)) refuse("--{} works only on this host. Leave out either it or --on.", flag);
    }
    JobOptions options{.context = call.arguments.value("on").value_or(""),
                       .image = image_flag(call),
                       .lane_file = call.operand(0),
                       .scratch = call.folders.state / "lanes",
                       .artifacts = call.artifacts_folder(),
                       .caller = call.environment,
                       .at_once = count_flag(call, "jobs", max_lanes)};
    LaneChecker checker(call.environment, call.folders);
    for (const auto& lane : lanes)
        in_lane(lane, [&] { options.binary_sources[lane.name] = name_of(checker.check(lane).images.source()); });
    return run_lanes_as_jobs(lanes, options);
}

/// Writes flakes.json, and returns the table of what has failed.
std::string report_flakes(const std::vector<LaneResult>& results, const fs::path& artifacts) {
    Json list = Json::array();
    std::vector<Strings> rows{{"LANE", "FAILED", "RATE", "TEST"}};
    for (const auto& [lane, test, runs, failures] : failure_rates(results, artifacts)) {
        list.push_back({{"lane", lane},
                        {"test", test.empty() ? Json() : Json(masked(test))},
                        {"runs", runs},
                        {"failures", failures}});
        if (failures > 0 || test.empty())
            rows.push_back({lane, fmt::format("{} of {}", failures, runs),
                            fmt::format("{:.1f}%", 100.0 * failures / runs),
                            test.empty() ? "(the command)" : printable(masked(test), 400)});
    }
    write_file(artifacts / "flakes.json", pretty(list), 0644);
    return "\n" + table_text(rows);
}

int lane_run(Invocation& call) {
    const Lanes lanes = chosen_lanes(call);
    const LooseEnd reporting = loose_end("removing the lanes' clusters and writing their reports");
    const auto results = call.arguments.value("on") ? run_as_jobs(call, lanes) : run_here(call, lanes);
    // In a Job, whose runner makes the reports.
    if (const auto file = call.arguments.value("result")) {
        write_result(*file, results.front());
        return 0;
    }
    const fs::path artifacts = call.artifacts_folder();
    fs::create_directories(artifacts);
    const Json timings = lanes_timings(results);
    write_file(artifacts / "junit.lanes.xml", lanes_junit(results), 0644);
    write_file(artifacts / "timings.json", pretty(timings), 0644);
    const std::string flakes = lanes.front().repeat > 0 ? report_flakes(results, artifacts) : "";
    std::vector<Strings> rows{{"LANE", "RESULT", "STATUS", "SECONDS"}};
    int status = 0;
    for (const auto& result : results) {
        const bool excused = result.optional && result.status != 0 && !call.arguments.flag("strict");
        rows.push_back({result.name, result.verdict + (excused ? " (optional)" : ""),
                        result.stages.empty() ? "" : std::to_string(result.status),
                        fmt::format("{:.1f}", result.seconds())});
        if (status == 0 && !excused) status = result.status;
        for (const auto& selection : result.retained) {
            note(
                fmt::format("The cluster of {} is kept. After this command, `kci kubectl` and `kci ssh` reach it, and "
                            "`kci down` removes it:\n  {}",
                            result.name, selection));
        }
    }
    note("The logs and reports are in " + artifacts.string());
    call.report(timings, table_text(rows) + flakes);
    throw_if_interrupted();
    return status;
}

int lane_export(Invocation& call) {
    const auto format = call.arguments.value("format");
    if (!format) refuse("`kci lane export` needs --format github, prow or job.");
    const Lanes lanes = chosen_lanes(call);
    const fs::path file = fs::proximate(call.operand(0));
    if (*file.begin() == ".." || file.string().starts_with('-') || contains(file.string(), "$")) {
        refuse(
            "CI would not find {}. Export from the root of the repository that holds it, and keep $ and a leading - "
            "out of its name.",
            printable(call.operand(0)));
    }
    const std::string image = image_flag(call);
    const std::string cache =
        trim(call.arguments.value("cache-from").value_or(call.environment["KUBEVIRTCI_CACHE_FROM"]));
    if (contains(cache, "$"))
        refuse("--cache-from=\"{}\" holds a $, which CI would expand. Give the plain name.", printable(cache));
    if (!cache.empty()) std::ignore = SharedCache(cache, "--cache-from", call.folders);
    print(export_lanes(lower(*format), {lanes, file, image, cache, chosen_names(call)}));
    if (!call.arguments.value("image"))
        note(fmt::format(
            "The lanes run in the image {}. Name your own, which holds kci and your tests' tools, with --image.",
            default_runner_image));
    return 0;
}

int lane_image(Invocation& call) {
    const fs::path file = call.output_file("runner.tar");
    const std::string name = ImageName::parse(image_flag(call)).value().on_nodes();
    Strings programs;
    for (const auto& [flag, value] : call.arguments.options) {
        if (flag == "with") append(programs, split_list(value));
    }
    in_phase("Packing kci and QEMU",
             [&] { write_runner_image(file, name, call.settings.text("KUBEVIRTCI_QEMU"), programs); });
    call.report({{"image", name}, {"file", file}}, name + "\n");
    return 0;
}

}  // namespace

Subcommands lane_commands() {
    return {
        {"lane run",
         "FILE [NAME...]",
         "Give each lane a cluster, run its tests, and remove it. Exits 125 if a cluster failed.",
         lane_run,
         {{"j,jobs", "N", "Clusters at once, memory allowing. The default is as many as the CPUs fit."},
          artifacts_option,
          {"retain", "", "Keep the cluster of a lane that fails, and say how to reach it."},
          {"repeat", "N", "Run each command N times, with a reset between, and report how often each test fails."},
          {"shard", "N", "Run only this shard."},
          {"push", "REF", "After `up`, push the lane's node image and warm entry to this shared cache."},
          {"on", "CONTEXT", "Run the lanes as Jobs of the Kubernetes cluster that has this context."},
          {"image", "IMAGE", "The container image of those Jobs."},
          {"result", "FILE", ""},
          {"strict", "", "Let an optional lane's failure count for the exit status too."},
          output_option}},
        {"lane list", "FILE [NAME...]", "Check a lane file, and list its lanes.", lane_list, {output_option}},
        {"lane image",
         "FILE",
         "Write a container image for Jobs, from this host's kci and QEMU, as an OCI archive.",
         lane_image,
         {{"image", "IMAGE", "Its name. The default is kci-runner:latest."},
          {"with", "PROGRAMS", "More of this host's programs, separated by commas."},
          output_option}},
        {"lane export",
         "FILE [NAME...]",
         "Print the lanes as the configuration of a CI engine.",
         lane_export,
         {{"format", "github|prow|job", "A GitHub Actions workflow, Prow presubmits, or a Kubernetes Indexed Job."},
          {"image", "IMAGE", "The container image that runs a lane."},
          {"cache-from", "REF", "The shared cache that the jobs start from. The default is $KUBEVIRTCI_CACHE_FROM."}}}};
}

}  // namespace kci
