#include "cli/command.hpp"
#include "cluster/client_files.hpp"
#include "cluster/machines.hpp"
#include "lifecycle/fork.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/up.hpp"
#include "model/addressing.hpp"
#include "request/forecast.hpp"
#include "settings/values.hpp"
#include "store/saved_image.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string timings_text(double total) {
    std::vector<Strings> rows{{"PHASE", "SECONDS", "SHARE"}};
    for (const auto& timing : phase_timings())
        rows.push_back({timing.phase, fmt::format("{:.1f}", timing.seconds),
                        fmt::format("{:.0f}%", 100 * timing.seconds / total)});
    rows.push_back({"Total", fmt::format("{:.1f}", total), "100%"});
    return table_text(rows);
}

void require_writable_file(const Settings& settings, TextSetting id) {
    if (!settings.is_set(id)) return;
    const fs::path file = fs::weakly_canonical(settings.text(id));
    if (fs::is_directory(file) || !can_write_in(file.parent_path()))
        refuse("{} cannot be written. Name a file in a folder of yours, or unset it.", settings.quote(id));
}

int up(Invocation& call) {
    const auto start = Clock::now();
    const bool timings = call.arguments.flag("timings");
    const UpOptions options{call.run_settings(), call.arguments.flag("retain"), call.environment["ARTIFACTS"]};
    Problems problems;
    std::optional<Request> made;
    problems.check([&] { made.emplace(make_request(call.settings, call.folders)); });
    problems.check([&] { require_writable_file(call.settings, "GLOBAL_KUBECONFIG"); });
    problems.require_none();
    const Request& request = made.value();
    for (const auto& warning : request.plan.warnings) warn(warning);
    for (const auto& remark : request.plan.notes) note(remark);
    if (!fs::exists(call.location.paths.record())) {
        for (const auto& obstacle : forecast_of_driver(request).obstacles) warn(obstacle.text);
    }
    const StartKind kind = bring_up(request, call.location, options);

    const fs::path kubeconfig = call.location.paths.kubeconfig();
    if (call.settings.is_set("GLOBAL_KUBECONFIG"))
        copy_kubeconfig(call.cluster(), fs::weakly_canonical(call.settings.text("GLOBAL_KUBECONFIG")));
    const double seconds = seconds_since(start);
    const std::string how = name_of(kind);
    note(fmt::format("The cluster {} is ready ({}, {:.1f} s). Try `kci kubectl get nodes` or `kci verify`.",
                     call.location.name, how, seconds));
    Json phases = Json::array();
    for (const auto& timing : phase_timings()) phases.push_back({{"phase", timing.phase}, {"seconds", timing.seconds}});
    call.report({{"name", call.location.name},
                 {"start", how},
                 {"fromNearest", kind == StartKind::nearest},
                 {"seconds", seconds},
                 {"kubeconfig", kubeconfig},
                 {"phases", phases}},
                timings ? timings_text(seconds) : "");
    return 0;
}

void take_down(const ClusterLocation& location) {
    const Lock lock(lock_of(location.paths.root), "the cluster " + location.name);
    const Uninterruptible finish_first("removing the cluster");
    const bool existed = fs::exists(location.paths.root);
    remove_cluster(location);
    note(fmt::format(existed ? fmt::runtime("The cluster {} is removed.") : fmt::runtime("There is no cluster {}."),
                     location.name));
}

int down(Invocation& call) {
    if (!call.arguments.flag("all")) {
        take_down(call.location);
        return 0;
    }
    if (call.arguments.value("prefix") || call.arguments.value("provider"))
        refuse("--all removes every cluster that `kci list` shows. Leave it out to remove one.");
    int status = 0;
    for (const auto& paths : all_clusters(call.folders.clusters())) {
        ClusterLocation location{paths.name(), "", paths};
        breakage_of([&] { location.config_path = read_record(paths.record()).config_path; });
        if (const auto problem = breakage_of([&] { take_down(location); })) {
            warn(*problem);
            status = 1;
        }
    }
    return status;
}

int stop(Invocation& call) {
    const auto cluster = call.finished_cluster();
    if (call.operand(0).empty()) {
        stop_cluster(cluster);
    } else {
        const int node = cluster.record.node_called(call.operand(0));
        in_phase("Stopping " + node_name(node), [&] { shut_down_node(cluster.guest(node)); });
    }
    return 0;
}

int start(Invocation& call) {
    const Cluster cluster = call.finished_cluster();
    // It starts all the same, or its data could not be rescued.
    if (const auto damage = breakage_of([&] { check_layers(cluster.paths); }))
        warn(*damage + ". Copy out what you need, and then make the cluster again.");
    reconcile(cluster);
    note(fmt::format("The cluster {} is ready.", call.location.name));
    return 0;
}

int pause_nodes(Invocation& call) {
    const Cluster found = call.finished_cluster();
    pause_cluster(found.record.stage == Stage::paused && found.running_nodes() > 0 ? found : call.settled_cluster());
    note(fmt::format("The cluster {} is paused. `kci resume` lets it go on.", call.location.name));
    return 0;
}

int resume_paused(Invocation& call) {
    const Cluster cluster = call.finished_cluster();
    if (cluster.running_nodes() == 0)
        fail("the cluster {} is not paused, but stopped. `kci start` starts it.", call.location.name);
    resume_cluster(cluster);
    note(fmt::format("The cluster {} is ready.", call.location.name));
    return 0;
}

int reset(Invocation& call) {
    const auto began = Clock::now();
    reset_cluster(call.finished_cluster());
    note(fmt::format("The cluster {} is ready, as it was made ({:.1f} s).", call.location.name, seconds_since(began)));
    return 0;
}

ForkPlace place_of_fork(const Invocation& call, const std::string& typed) {
    const std::string name = parse_value(setting_named("KUBEVIRTCI_PREFIX"), typed, "NAME");
    ForkPlace place{sibling_of(call.location, name)};
    // Where no scope is set, --prefix finds a cluster without one first.
    if (!call.settings.is_set("KUBEVIRTCI_CONFIG_PATH") && !place.config_path.empty() &&
        fs::exists(call.folders.clusters() / name))
        fail("the cluster {0} exists. Choose another name, or run `kci --prefix {0} down`.", name);
    return place;
}

int fork_copy(Invocation& call) {
    const auto began = Clock::now();
    std::vector places{place_of_fork(call, call.operand(0))};
    const std::string stem = places.front().name;
    const auto count = call.arguments.value("count");
    if (count) {
        places.clear();
        const int last = parse_value({.type = ValueType::integer, .least = 1, .most = most_forks}, *count, "--count");
        for (int number = 1; number <= last; ++number)
            places.push_back(place_of_fork(call, fmt::format("{}-{}", stem, number)));
    }
    const Cluster found = call.finished_cluster();
    fork_cluster(found.record.stage == Stage::stopped ? found : call.whole_cluster(), places,
                 call.arguments.flag("boot") ? ForkFrom::disks : ForkFrom::memory);
    const double seconds = seconds_since(began);
    note(fmt::format("The {} ready ({:.1f} s). Try `kci --prefix {} kubectl get pods -A`.",
                     places.size() == 1 ? "copy is" : "copies are", seconds, places.front().name));
    Json reports = Json::array();
    for (const auto& place : places)
        reports.push_back({{"name", place.name},
                           {"parent", call.location.name},
                           {"seconds", seconds},
                           {"kubeconfig", place.paths.kubeconfig()}});
    call.report(count ? reports : reports.front(), "");
    return 0;
}

}  // namespace

Subcommands lifecycle_commands() {
    const std::vector<Option> up_options{
        {"retain", "", "Keep the VMs if `up` fails."}, {"timings", "", "Show where the time went."}, output_option};
    return {{"up", "", "Make the cluster, and return when it is usable.", up, up_options, Scope::plan},
            {"run", "PROVIDER", "The same, under gocli's name.", up, up_options, Scope::plan},
            {"down",
             "",
             "Remove the cluster, with its disks and snapshots.",
             down,
             {{"all", "", "Remove every cluster that `kci list` shows."}}},
            {"rm", "", "The same, under gocli's name.", down},
            {"stop", "[NODE]", "Shut the cluster down, or one node, and keep all data.", stop},
            {"start", "", "Start every node that is not running.", start},
            {"pause", "", "Stop the nodes' CPUs, and keep their memory.", pause_nodes},
            {"resume", "", "Let a paused cluster go on.", resume_paused},
            {"reset", "", "Go back to how `up` left the cluster, with the same ports and kubeconfig.", reset},
            {"fork",
             "NAME",
             "Make an independent copy of the cluster, workloads included.",
             fork_copy,
             {{"boot", "", "Copy only the disks, and boot from them. This works while pods hold devices."},
              {"count", "N", "Make the copies NAME-1 to NAME-N, in one pause."},
              output_option}}};
}

}  // namespace kci
