// Measures kci against a stock cluster and against itself, in one run. docs/performance.md gives the method.
#include "scenarios.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"
#include "uplink/uplink.hpp"

namespace kci::bench {
namespace {

using Scenarios = std::vector<std::pair<std::string, std::function<void(Bench&)>>>;

/// This and the next tell whether every required target holds.
bool measure_all(Bench& bench, const Scenarios& scenarios, const fs::path& output, const Json& conditions) {
    bool met = false;
    for (const auto& scenario : scenarios) {
        // Its targets then read as not measured, and the others are still worth having.
        if (const auto failure = failure_of([&] { scenario.second(bench); }))
            warn(fmt::format("the scenario {} failed: {}", scenario.first, *failure));
        bench.clear();
        met = write_report(output, bench.samples, conditions);  // so that Ctrl-C loses only one scenario
    }
    return met;
}

/// After a failure the report stays as it was, so that no old figure is called a new one.
bool measure_again(Bench& bench, const Scenarios& scenarios, const fs::path& output, Json conditions) {
    Strings names;
    for (const auto& scenario : scenarios) names.push_back(scenario.first);
    Samples earlier = resume_report(output, names, conditions);
    for (const auto& scenario : scenarios) {
        // A scenario expects the default entry, and none of its own.
        remove_tree(bench.folders.warm());
        std::ignore = bench.up("cold");
        bench.clear();
        scenario.second(bench);
        bench.clear();
    }
    bench.samples.merge(earlier);
    return write_report(output, bench.samples, conditions);
}

Strings names_in(const Arguments& arguments, const std::string& option, const char* choices) {
    Strings names = split(arguments.value(option).value_or(""), ',');
    for (auto& name : names) name = parse_value({.type = ValueType::choice, .choices = choices}, name, "--" + option);
    return names;
}

int run_benchmark(const Strings& words) {
    const Arguments arguments = parse_arguments(
        words, {{"output", "DIR"}, {"runs", "N"}, {"skip", "NAMES"}, {"again", "NAMES"}, {"stock-kernel-args", "TEXT"}},
        "kci-bench");
    const int runs = parse_value({.type = ValueType::integer, .least = 1, .most = 100},
                                 arguments.value("runs").value_or("1"), "--runs");
    const std::string stock_arguments = arguments.value("stock-kernel-args").value_or("");
    const Scenarios scenarios{{"starts", [&](Bench& bench) { measure_starts(bench, stock_arguments); }},
                              {"copies", measure_copies},
                              {"crowds", measure_crowds},
                              {"shared-cache", measure_shared_cache},
                              {"driver", measure_driver_loop},
                              {"driver-check", measure_driver_check},
                              {"sizes", measure_other_sizes},
                              {"first-run", measure_first_runs}};  // last, because it empties the cache
    const Strings skipped =
        names_in(arguments, "skip", "first-run|copies|crowds|shared-cache|sizes|driver|driver-check");
    // The ratios of the others would then divide figures from two runs.
    const Strings again = names_in(arguments, "again", "first-run|copies|sizes|driver|driver-check");
    Scenarios chosen;
    for (int run = 0; run < runs; ++run) {
        std::copy_if(scenarios.begin(), scenarios.end(), std::back_inserter(chosen), [&](const auto& scenario) {
            return !includes(skipped, scenario.first) && (again.empty() || includes(again, scenario.first));
        });
    }

    const Environment environment = process_environment();
    const fs::path scratch = user_folders(Settings(environment, {}, Scope::location), environment).cache / "bench";
    const Lock lock(lock_of(scratch), "the benchmark");
    Bench bench(scratch);
    bench.clear();
    Json conditions = bench.conditions();
    conditions.update(
        {{"Runs", runs}, {"Kernel arguments added to stock", stock_arguments.empty() ? "None" : stock_arguments}});
    const fs::path output = arguments.value("output").value_or("benchmark");
    const bool met = again.empty() ? measure_all(bench, chosen, output, conditions)
                                   : measure_again(bench, chosen, output, conditions);
    fmt::print("{}", read_file(output / "results.md"));
    remove_tree(scratch);
    return met ? 0 : 1;
}

}  // namespace
}  // namespace kci::bench

int main(int argc, char** argv) {
    try {
        if (kci::served_as_uplink({argv + 1, argv + argc})) return 0;
        kci::catch_interrupts();
        return kci::bench::run_benchmark({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        kci::note(std::string("kci-bench: ") + error.what());
        return 1;
    }
}
