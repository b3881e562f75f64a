// Measures kci against a stock cluster and against itself, in one run. docs/performance.md gives the method.
#include "scenarios.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci::bench {
namespace {

int run_benchmark(const Strings& words) {
    const Arguments arguments = parse_arguments(
        words, {{"output", "DIR"}, {"runs", "N"}, {"skip", "NAMES"}, {"stock-kernel-args", "TEXT"}}, "kci-bench");
    const int runs = parse_value({.type = ValueType::integer, .least = 1, .most = 100},
                                 arguments.value("runs").value_or("1"), "--runs");
    const std::string stock_arguments = arguments.value("stock-kernel-args").value_or("");
    const std::vector<std::pair<std::string, std::function<void(Bench&)>>> scenarios{
        {"starts", [&](Bench& bench) { measure_starts(bench, stock_arguments); }},
        {"copies", measure_copies},
        {"crowds", measure_crowds},
        {"shared-cache", measure_shared_cache},
        {"driver", measure_driver_loop},
        {"sizes", measure_other_sizes},
        {"first-run", measure_first_runs}};  // last, because it empties the cache
    const Strings skipped = split(arguments.value("skip").value_or(""), ',');
    for (const auto& name : skipped)
        parse_value({.type = ValueType::choice, .choices = "first-run|copies|crowds|shared-cache|sizes|driver"}, name,
                    "--skip");

    const Environment environment = process_environment();
    const fs::path scratch = user_folders(Settings(environment, {}, Scope::location), environment).cache / "bench";
    const Lock lock(lock_of(scratch), "the benchmark");
    Bench bench(scratch);
    bench.clear();
    Json conditions = bench.conditions();
    conditions.update(
        {{"Runs", runs}, {"Kernel arguments added to stock", stock_arguments.empty() ? "None" : stock_arguments}});
    const fs::path output = arguments.value("output").value_or("benchmark");
    bool met = false;
    for (int run = 0; run < runs; ++run) {
        for (const auto& scenario : scenarios) {
            if (includes(skipped, scenario.first)) continue;
            // Its targets then read as not measured, and the others are still worth having.
            if (const auto failure = failure_of([&] { scenario.second(bench); }))
                warn(fmt::format("the scenario {} failed: {}", scenario.first, *failure));
            bench.clear();
            met = write_report(output, bench.samples, conditions);  // so that Ctrl-C loses only one scenario
        }
    }
    fmt::print("{}", read_file(output / "results.md"));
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
