#include "bench.hpp"

#include <thread>

#include "cluster/readiness.hpp"
#include "lifecycle/power.hpp"
#include "plan/examples.hpp"
#include "plan/manifests.hpp"
#include "system/progress.hpp"

namespace kci::bench {
namespace {

/// Nothing once the process has ended.
std::optional<double> proc_mib(int pid, const std::string& file, const std::string& field) {
    try {
        for (const auto& line : split(read_file(fmt::format("/proc/{}/{}", pid, file)), '\n')) {
            if (line.starts_with(field + ":")) return std::stod(line.substr(field.size() + 1)) / KiB;
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

/// QEMUs and uplinks run in their cluster's folder.
std::vector<int> processes_of(const Cluster& cluster) {
    std::vector<int> pids;
    for (const auto& process : list_directory("/proc")) {
        const auto pid = to_integer(process.filename().string());
        if (std::error_code not_ours; pid && fs::equivalent(process / "cwd", cluster.paths.root, not_ours))
            pids.push_back(static_cast<int>(*pid));
    }
    if (pids.empty()) fail("the cluster {} has no process", cluster.record.name);
    return pids;
}

double cpu_seconds(const Cluster& cluster) {
    double ticks = 0;
    for (const int pid : processes_of(cluster)) {
        const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
        const Strings fields = split(stat.substr(stat.rfind(')') + 1), ' ');
        ticks += std::stod(fields.at(11)) + std::stod(fields.at(12));
    }
    return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

Environment over(Environment first, Environment second) {
    first.merge(second);
    return first;
}

}  // namespace

Bench::Bench(const fs::path& folder, fs::path programs_folder, Samples& into)
    : scratch(folder),
      programs(std::move(programs_folder)),
      environment{{"KUBEVIRTCI_DRA", "true"},
                  {"KUBEVIRT_MEMORY_SIZE", "4G"},  // so that a cluster and four forks fit
                  {"KUBEVIRTCI_OFFLINE", "true"},
                  {"KUBEVIRTCI_WARM", "true"},
                  {"KUBEVIRTCI_WARM_LIMIT", "100G"},
                  {"KUBEVIRTCI_CACHE_FROM", ""},
                  {"KUBEVIRTCI_PREFIX", "bench"},
                  {"KUBEVIRTCI_CONFIG_PATH", ""},
                  {"KUBEVIRTCI_STATE_DIR", folder / "state"},
                  {"KUBEVIRTCI_CACHE_DIR", folder / "cache"}},
      settings(over(environment, process_environment()), {}, Scope::everything),
      folders(user_folders(settings, environment)),
      location(locate_cluster(settings, folders, {})),
      samples(into) {}

void Bench::clear() const noexcept {
    try {
        for (const auto& folder : list_directory(folders.clusters())) {
            if (fs::exists(ClusterPaths{folder}.record())) remove_cluster({.paths = {folder}});
        }
    } catch (const std::exception& error) {
        warn(error.what());
    }
}

void Bench::warm_up() const {
    const bool is_ready = list_directory(folders.warm()).size() == 1 && !breakage_of([&] { std::ignore = up("warm"); });
    clear();
    if (is_ready) return;
    remove_tree(folders.warm());
    std::ignore = up("cold");
    clear();
}

void Bench::record(const std::string& subject, const std::string& metric, double value) {
    const std::string title = (is_released() ? "released " : "") + subject;
    samples[title][metric].push_back(value);
    note(fmt::format("{} {}: {:.2f}", title, metric, value));
}

Bench::Run Bench::run(Command command, const Environment& more) const {
    command.environment = over(more, environment);
    Run result;
    const auto start = Clock::now();
    Child child(command);
    const Outcome outcome = child.wait([&] {
        throw_if_interrupted();
        result.peak_mib = std::max(result.peak_mib, proc_mib(child.pid(), "status", "VmHWM"));
    });
    result.seconds = seconds_since(start);
    if (outcome.status != 0) throw Error(outcome.err);
    note(last_lines(outcome.err, 15));
    result.out = outcome.out;
    return result;
}

Bench::Run Bench::kci(const Strings& arguments, const Environment& more) const {
    Command command{.argv = {programs / "kci"}};
    append(command.argv, arguments);
    return run(command, more);
}

Bench::Run Bench::up(const std::string& kind, const Environment& more) const {
    Run done = kci({"up", "--output", "json"}, more);
    const Json result = parse_json(done.out, "the output of `up`");
    const std::string was = result["fromNearest"] == true ? "nearest" : text_at(result, "/start");
    if (was != kind) fail("`up` was {}, and should have been {}", was, kind);
    return done;
}

Cluster Bench::cluster(const std::string& name) const {
    const ClusterPaths paths = sibling_of(location, name).paths;
    Cluster found(paths, read_record(paths.record()), {});
    found.login.expect_server_name(common_server_name);  // the stock cluster has no other
    return found;
}

Json Bench::conditions() const {
    const Request request = make_request(settings, folders);
    const Machine& machine = request.plan.guest.machine;
    return {{"Host", fmt::format("{} CPUs ({}), {}", request.host.cpus, split(request.host.cpu_identity, '\n').front(),
                                 rounded_size_text(request.host.memory))},
            {"QEMU", request.host.qemu_version},
            {"Accelerator", name_of(machine.accel)},
            {"Kubernetes", request.plan.guest.provider.kubernetes},
            {"Node", fmt::format("{} CPUs, {}", machine.cpus, size_text(machine.memory))}};
}

Json driver_manifests(const GuestSpec& guest) {
    GuestSpec without = guest;
    without.builtin_driver = false;
    const Json others = cluster_manifests(without, false);
    Json objects = cluster_manifests(guest, false);
    std::erase_if(objects.get_ref<Json::array_t&>(),
                  [&](const Json& object) { return std::find(others.begin(), others.end(), object) != others.end(); });
    return objects;
}

void run_pod(const Cluster& cluster, const Json& objects) {
    cluster.api().apply(objects);
    await_no_gap(cluster, "the pod", [&] {
        const std::string phase = text_at(cluster.api().get(cluster.api().path_of(objects.back())), "/status/phase");
        if (phase == "Failed") fail("the pod has failed");
        return phase == "Succeeded" ? "" : phase;
    });
}

void run_claiming_pod(const Cluster& cluster) {
    const Json examples = example_manifests(cluster.spec.provider, DeviceApi::dra);
    run_pod(cluster, Json::array({examples.at(1), examples.back()}));
}

Environment named(int number) { return {{"KUBEVIRTCI_PREFIX", fmt::format("bench-{}", number)}}; }

double pss_mib(const Cluster& cluster) {
    double total = 0;
    for (const int pid : processes_of(cluster)) total += proc_mib(pid, "smaps_rollup", "Pss").value();
    return total;
}

double idle_cores(const Cluster& cluster) {
    constexpr auto idling = 60s;  // the longest of Kubernetes' usual periods
    const double before = cpu_seconds(cluster);
    std::this_thread::sleep_for(idling);
    return (cpu_seconds(cluster) - before) / idling.count();
}

}  // namespace kci::bench
