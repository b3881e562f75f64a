#include "scenarios.hpp"

#include <thread>

#include "stock.hpp"
#include "system/sockets.hpp"

namespace kci::bench {
namespace {

/// Times the claiming pod of a cluster that has just taken `seconds` to come up.
void measure_pod(Bench& bench, const std::string& start, double seconds) {
    const auto began = Clock::now();
    run_claiming_pod(bench.cluster());
    bench.record(start, "upSeconds", seconds);
    bench.record(start, "podSeconds", seconds + seconds_since(began));
}

void measure_at_rest(Bench& bench, const std::string& start) {
    const Cluster cluster = bench.cluster();
    std::this_thread::sleep_for(settling);
    bench.record(start, "memoryMiB", pss_mib(cluster));
    if (start == "cold") return;  // it is as busy as a warm one
    bench.record(start, "idleCores", idle_cores(cluster));
    bench.record(start, "diskMiB", static_cast<double>(disk_usage(cluster.paths.node(1))) / MiB);
}

void measure_up(Bench& bench, const std::string& start) {
    bench.clear();
    const Bench::Run up = bench.up(start);
    bench.record(start, "freshMiB", pss_mib(bench.cluster()));
    measure_pod(bench, start, up.seconds);
    bench.record(start, "kciMiB", up.peak_mib.value());
}

/// Only the default entry is left afterwards.
void measure_size(Bench& bench, const std::string& subject, const Environment& settings, bool with_cold) {
    const auto before = list_directory(bench.folders.warm());
    const auto drop_new_entries = [&] {
        bench.clear();
        for (const auto& entry : list_directory(bench.folders.warm())) {
            if (!includes(before, entry)) remove_tree(entry);
        }
    };
    bench.record(subject, "nearestSeconds", bench.up("nearest", settings).seconds);
    bench.clear();
    bench.record(subject, "upSeconds", bench.up("warm", settings).seconds);
    bench.record(subject, "freshMiB", pss_mib(bench.cluster()));
    drop_new_entries();
    if (!with_cold) return;
    const fs::path hidden = bench.scratch / "hidden";
    fs::rename(bench.folders.warm(), hidden);
    const std::shared_ptr<void> put_back(nullptr, [&](void*) {
        std::error_code shows_later;
        fs::remove_all(bench.folders.warm(), shows_later);
        fs::rename(hidden, bench.folders.warm(), shows_later);
    });
    bench.record(subject, "coldSeconds", bench.up("cold", settings).seconds);
}

}  // namespace

void measure_starts(Bench& bench, const std::string& stock_kernel_arguments) {
    const auto began = Clock::now();
    bring_up_stock(make_request(bench.settings, bench.folders), bench.location, stock_kernel_arguments);
    measure_pod(bench, "stock", seconds_since(began));
    measure_at_rest(bench, "stock");
    remove_tree(bench.folders.warm());
    measure_up(bench, "cold");
    measure_at_rest(bench, "cold");
    for (int repeat = 0; repeat < quick_repeats; ++repeat) measure_up(bench, "warm");
    measure_at_rest(bench, "warm");
}

void measure_resets(Bench& bench) {
    for (int repeat = 0; repeat < quick_repeats; ++repeat) {
        bench.record("copies", "upSeconds", bench.up("warm").seconds);
        bench.record("copies", "resetSeconds", bench.kci({"reset"}).seconds);
        bench.clear();
    }
}

void measure_crowds(Bench& bench) {
    constexpr int side_by_side = 4;
    for (int number = 1; number <= side_by_side; ++number) std::ignore = bench.up("warm", named(number));
    const auto member = [&](int number) { return bench.cluster(named(number).begin()->second); };
    const auto record_memory = [&](const std::string& metric) {
        std::this_thread::sleep_for(settling);
        for (int number = 1; number <= side_by_side; ++number) bench.record("crowd", metric, pss_mib(member(number)));
    };
    record_memory("freshMiB");
    for (int number = 1; number <= side_by_side; ++number) run_claiming_pod(member(number));
    record_memory("memoryMiB");
}

void measure_shared_cache(Bench& bench) {
    const int port = try_port(0, "tcp").value();
    const std::string address = fmt::format("127.0.0.1:{}", port);
    const fs::path config = bench.scratch / "registry.json", empty = bench.scratch / "empty-cache";
    write_file(config, Json{{"version", "0.1"},
                            {"http", {{"addr", address}}},
                            {"storage", {{"filesystem", {{"rootdirectory", bench.scratch / "registry"}}}}}}
                           .dump());
    const Child registry({.argv = {own_executable().parent_path() / "docker-registry", "serve", config},
                          .log = bench.scratch / "registry.log"});
    Deadline(60s).until({"the registry"},
                        [&] { return contains(read_file_or_empty(bench.scratch / "registry.log"), "listening"); });
    bench.record("shared", "pushSeconds", bench.kci({"cache", "push", address + "/kci"}).seconds);
    ::sync();  // the registry is another machine's in real life
    const Environment job{{"KUBEVIRTCI_CACHE_DIR", empty}, {"KUBEVIRTCI_CACHE_FROM", address + "/kci"}};
    bench.record("shared", "upSeconds", bench.up("warm", job).seconds);
    bench.clear();
    for (const auto& used : {empty, bench.scratch / "registry", bench.scratch / "registry.log"}) remove_tree(used);
}

void measure_other_sizes(Bench& bench) {
    for (const int nodes : {2, 4}) {
        measure_size(bench, fmt::format("{} nodes", nodes), {{"KUBEVIRT_NUM_NODES", std::to_string(nodes)}},
                     nodes == 2);
        bench.clear();
    }
    for (const int devices : {2, 20}) {
        const fs::path file = bench.scratch / "topology.yaml";
        write_file(
            file,
            fmt::format("version: 1\nnodes:\n  - devices: [{{kind: nvme, count: {0}}}, {{kind: gpu, count: {0}}}]\n",
                        devices / 2));
        measure_size(bench, fmt::format("{} devices", devices), {{"KUBEVIRTCI_TOPOLOGY", file}}, devices == 2);
        bench.clear();
    }
}

}  // namespace kci::bench
