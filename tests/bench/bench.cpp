#include "bench.hpp"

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

std::vector<int> qemus_of(const Cluster& cluster) {
    std::vector<int> pids{cluster.hub().pid().value()};
    for (const int node : cluster.record.node_numbers()) pids.push_back(cluster.vm(node).pid().value());
    return pids;
}

Environment over(Environment first, Environment second) {
    first.merge(second);
    return first;
}

}  // namespace

Bench::Bench(const fs::path& folder)
    : scratch(folder),
      environment{{"KUBEVIRTCI_DRA", "true"},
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
      location(locate_cluster(settings, folders, {})) {}

void Bench::clear() const noexcept {
    try {
        for (const auto& folder : list_directory(folders.clusters())) {
            if (fs::exists(ClusterPaths{folder}.record())) remove_cluster({.paths = {folder}});
        }
    } catch (const std::exception& error) {
        warn(error.what());
    }
}

void Bench::record(const std::string& subject, const std::string& metric, double value) {
    samples[subject][metric].push_back(value);
    note(fmt::format("{} {}: {:.2f}", subject, metric, value));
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
    Command command{.argv = {own_executable().parent_path() / "kci"}};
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

void run_claiming_pod(const Cluster& cluster) {
    const Json examples = example_manifests(cluster.spec.provider, DeviceApi::dra);
    cluster.api().apply(Json::array({examples.at(1), examples.back()}));
    await_no_gap(cluster, "the claiming pod", [&] {
        const std::string phase = text_at(cluster.api().get(cluster.api().path_of(examples.back())), "/status/phase");
        if (phase == "Failed") fail("nvme-probe failed");
        return phase == "Succeeded" ? "" : phase;
    });
}

double pss_mib(const Cluster& cluster) {
    double total = 0;
    for (const int pid : qemus_of(cluster)) total += proc_mib(pid, "smaps_rollup", "Pss").value();
    return total;
}

double cpu_seconds(const Cluster& cluster) {
    double ticks = 0;
    for (const int pid : qemus_of(cluster)) {
        const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
        const Strings fields = split(stat.substr(stat.rfind(')') + 1), ' ');
        ticks += std::stod(fields.at(11)) + std::stod(fields.at(12));
    }
    return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace kci::bench
