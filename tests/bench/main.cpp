// Times a stock cluster, a cold `up` and a warm `up` in one run. docs/performance.md gives the method.
#include <thread>

#include "cluster/cluster.hpp"
#include "cluster/readiness.hpp"
#include "lifecycle/power.hpp"
#include "plan/examples.hpp"
#include "report.hpp"
#include "settings/values.hpp"
#include "stock.hpp"
#include "system/progress.hpp"
#include "vm/qemu_vm.hpp"

namespace kci::bench {
namespace {

constexpr auto settling = 20s, idling = 20s;

/// Nothing once the process has ended.
std::optional<double> status_mib(int pid, const std::string& field) {
    try {
        for (const auto& line : split(read_file(fmt::format("/proc/{}/status", pid)), '\n')) {
            if (line.starts_with(field)) return std::stod(line.substr(field.size() + 1)) / KiB;
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

double cpu_seconds(const std::vector<int>& pids) {
    double ticks = 0;
    for (const int pid : pids) {
        const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
        const Strings fields = split(stat.substr(stat.rfind(')') + 1), ' ');
        ticks += std::stod(fields.at(11)) + std::stod(fields.at(12));
    }
    return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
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

class Benchmark {
  public:
    /// In folders of its own, so that the user's clusters and cache neither help nor suffer.
    Benchmark(const fs::path& scratch, std::string stock_kernel_arguments)
        : stock_kernel_arguments_(std::move(stock_kernel_arguments)),
          environment_{{"KUBEVIRTCI_DRA", "true"},
                       {"KUBEVIRTCI_OFFLINE", "true"},
                       {"KUBEVIRTCI_WARM", "true"},
                       {"KUBEVIRTCI_PREFIX", "bench"},
                       {"KUBEVIRTCI_CONFIG_PATH", ""},
                       {"KUBEVIRTCI_STATE_DIR", scratch / "state"},
                       {"KUBEVIRTCI_CACHE_DIR", scratch / "cache"}},
          settings_(with_users_settings(), {}, Scope::everything),
          folders_(user_folders(settings_, environment_)),
          location_(locate_cluster(settings_, folders_, {})) {}
    Benchmark(const Benchmark&) = delete;
    ~Benchmark() { clear(); }

    void clear() const noexcept {
        try {
            remove_cluster(location_.paths);
        } catch (const std::exception& error) {
            warn(error.what());
        }
    }

    void time_image_build() {
        remove_tree(folders_.cache);
        const auto start = Clock::now();
        kci({"image", "build"});
        record("image", "buildSeconds", seconds_since(start));
    }

    void time_all_starts() {
        measure("stock",
                [&] { bring_up_stock(make_request(settings_, folders_), location_, stock_kernel_arguments_); });
        remove_tree(folders_.warm());
        for (const std::string start : {"cold", "warm"}) {
            measure(start, [&] {
                const Json result = parse_json(kci({"up", "--output", "json"}), "the output of `up`");
                if (result["start"] != start)
                    fail("`up` was {}, and should have been {}", text_at(result, "/start"), start);
                if (!peak_mib_) fail("the memory of `up` could not be read");
                record(start, "kciMiB", *peak_mib_);
            });
        }
    }

    [[nodiscard]] Json conditions() const {
        const Request request = make_request(settings_, folders_);
        const Machine& machine = request.plan.guest.machine;
        return {
            {"Host", fmt::format("{} CPUs ({}), {}", request.host.cpus, split(request.host.cpu_identity, '\n').front(),
                                 rounded_size_text(request.host.memory))},
            {"QEMU", request.host.qemu_version},
            {"Accelerator", name_of(machine.accel)},
            {"Kubernetes", request.plan.guest.provider.kubernetes},
            {"Node", fmt::format("{} CPUs, {}", machine.cpus, size_text(machine.memory))},
            {"Kernel arguments added to stock", stock_kernel_arguments_.empty() ? "None" : stock_kernel_arguments_},
            {"Runs", samples.at("warm").at("upSeconds").size()}};
    }

    Samples samples;

  private:
    [[nodiscard]] Environment with_users_settings() const {
        Environment merged = environment_;
        merged.merge(process_environment());
        return merged;
    }

    std::string kci(const Strings& arguments) {
        Command command{.argv = {own_executable().parent_path() / "kci"}, .environment = environment_};
        append(command.argv, arguments);
        Child child(command);
        peak_mib_.reset();
        const Outcome outcome = child.wait([&] {
            throw_if_interrupted();
            peak_mib_ = std::max(peak_mib_, status_mib(child.pid(), "VmHWM"));
        });
        if (outcome.status != 0) throw Error(outcome.err);
        note(trim(outcome.err));
        return outcome.out;
    }

    void record(const std::string& start, const std::string& metric, double value) {
        samples[start][metric].push_back(value);
        note(fmt::format("{} {}: {:.2f}", start, metric, value));
    }

    void measure(const std::string& start, const std::function<void()>& bring_up) {
        const auto began = Clock::now();
        bring_up();
        record(start, "upSeconds", seconds_since(began));
        const Cluster cluster(location_.paths, read_record(location_.paths.record()), {});
        cluster.expect_server_name(common_server_name);
        run_claiming_pod(cluster);
        record(start, "podSeconds", seconds_since(began));
        // A cold cluster at rest is the same cluster as a warm one.
        if (start != "cold") measure_at_rest(start);
        remove_cluster(location_.paths);
    }

    void measure_at_rest(const std::string& start) {
        const ClusterPaths& paths = location_.paths;
        const std::vector<int> pids{QemuVm(paths.node(1)).pid().value(), QemuVm(paths.hub()).pid().value()};
        std::this_thread::sleep_for(settling);
        const double before = cpu_seconds(pids);
        std::this_thread::sleep_for(idling);
        record(start, "idleCores", (cpu_seconds(pids) - before) / idling.count());
        record(start, "memoryMiB", status_mib(pids[0], "VmRSS").value() + status_mib(pids[1], "VmRSS").value());
        record(start, "diskMiB", static_cast<double>(disk_usage(paths.root) - disk_usage(paths.image())) / MiB);
    }

    std::string stock_kernel_arguments_;
    Environment environment_;
    Settings settings_;
    Folders folders_;
    ClusterLocation location_;
    std::optional<double> peak_mib_;
};

int run_benchmark(const Strings& words) {
    const Arguments arguments = parse_arguments(
        words, {{"output", "DIR"}, {"runs", "N"}, {"image-runs", "N"}, {"stock-kernel-args", "TEXT"}}, "kci-bench");
    const auto count = [&](const std::string& flag) {
        return parse_value({.type = ValueType::integer, .least = 1, .most = 100}, arguments.value(flag).value_or("3"),
                           "--" + flag)
            .get<int>();
    };
    const int runs = count("runs"), image_runs = count("image-runs");
    const Environment environment = process_environment();
    const fs::path scratch = user_folders(Settings(environment, {}, Scope::location), environment).cache / "bench";
    const Lock lock(lock_of(scratch), "the benchmark");
    Benchmark benchmark(scratch, arguments.value("stock-kernel-args").value_or(""));
    benchmark.clear();
    for (int run = 0; run < image_runs; ++run) benchmark.time_image_build();
    for (int run = 0; run < runs; ++run) benchmark.time_all_starts();
    const bool met =
        write_report(arguments.value("output").value_or("benchmark"), benchmark.samples, benchmark.conditions());
    remove_tree(scratch);
    return met ? 0 : 1;
}

}  // namespace
}  // namespace kci::bench

int main(int argc, char** argv) {
    kci::catch_interrupts();
    try {
        return kci::bench::run_benchmark({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        kci::note(std::string("kci-bench: ") + error.what());
        return 1;
    }
}
