// Measures kci against a stock cluster, its last release and itself, in one run. docs/performance.md gives the method.
#include "against_release.hpp"
#include "scenarios.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"
#include "uplink/uplink.hpp"

namespace kci::bench {
namespace {

struct Scenario {
    std::string name;
    std::function<void(Bench&)> measure;
    bool has_the_release = false;
};

std::vector<Scenario> all_scenarios(const std::string& stock_arguments) {
    return {{"starts", [=](Bench& bench) { measure_starts(bench, stock_arguments); }},
            {"resets", measure_resets},
            {"crowds", measure_crowds},
            {"shared-cache", measure_shared_cache},
            {"sizes", measure_other_sizes},
            {"driver", measure_driver_loop},
            {"cold-start", measure_cold_start, true},
            {"first-pod", measure_first_pod, true},
            {"images", measure_image_load, true},
            {"forks", measure_forks, true},
            {"crowded-start", measure_crowded_start, true},
            {"own-driver", measure_start_with_driver, true},
            {"driver-check", measure_driver_check, true},
            {"first-run", measure_first_run, true}};
}

std::vector<Scenario> chosen_scenarios(const Arguments& arguments) {
    auto scenarios = all_scenarios(arguments.value("stock-kernel-args").value_or(""));
    Strings known;
    for (const auto& scenario : scenarios) known.push_back(scenario.name);
    const auto names_in = [&, choices = join(known, "|")](const std::string& option) {
        Strings names = split(arguments.value(option).value_or(""), ',');
        for (auto& name : names)
            name = parse_value({.type = ValueType::choice, .choices = choices.c_str()}, name, "--" + option);
        return names;
    };
    std::erase_if(scenarios, [only = names_in("only"), skipped = names_in("skip")](const Scenario& scenario) {
        return includes(skipped, scenario.name) || (!only.empty() && !includes(only, scenario.name));
    });
    return scenarios;
}

/// A failure leaves its targets unmeasured, and the others are still worth having.
bool measures(const Scenario& scenario, Bench& bench, const Folders& users) {
    const auto failure = failure_of([&] {
        // A node image takes minutes to build, and never changes.
        if (!fs::exists(bench.folders.images()) && fs::exists(users.images()))
            link_whole_tree(users.images(), bench.folders.images());
        bench.warm_up();
        const auto default_entry = list_directory(bench.folders.warm());
        scenario.measure(bench);
        bench.clear();
        for (const auto& entry : list_directory(bench.folders.warm())) {
            if (!includes(default_entry, entry)) remove_tree(entry);
        }
    });
    if (failure) warn(fmt::format("the scenario {} failed: {}", scenario.name, *failure));
    bench.clear();
    return !failure;
}

int run_benchmark(const Strings& words) {
    const Arguments arguments = parse_arguments(
        words, {{"output", "DIR"}, {"runs", "N"}, {"skip", "NAMES"}, {"only", "NAMES"}, {"stock-kernel-args", "TEXT"}},
        "kci-bench");
    const int runs = parse_value({.type = ValueType::integer, .least = 1, .most = 100},
                                 arguments.value("runs").value_or("1"), "--runs");
    const auto scenarios = chosen_scenarios(arguments);
    const bool is_partial = arguments.value("only") || arguments.value("skip");

    const Environment environment = process_environment();
    const Folders users = user_folders(Settings(environment, {}, Scope::location), environment);
    const fs::path scratch = users.cache / "bench", output = arguments.value("output").value_or("benchmark");
    const Lock lock(lock_of(scratch), "the benchmark");
    Samples samples;
    Bench bench(scratch / "now", own_executable().parent_path(), samples);
    std::optional<Bench> released;
    if (std::ranges::any_of(scenarios, &Scenario::has_the_release))
        released.emplace(scratch / "released", released_programs(), samples);
    bench.clear();
    if (released) released->clear();
    Json conditions = bench.conditions();
    conditions.update(
        {{"Runs", runs}, {"Kernel arguments added to stock", arguments.value("stock-kernel-args").value_or("None")}});
    bool all_ran = true, met = false;
    for (int run = 0; run < runs; ++run) {
        for (const auto& scenario : scenarios) {
            all_ran &= measures(scenario, bench, users);
            if (scenario.has_the_release) all_ran &= measures(scenario, released.value(), users);
            met = write_report(output, samples, conditions, is_partial);  // so that Ctrl-C loses only one scenario
        }
    }
    fmt::print("{}", read_file_or_empty(output / "results.md"));
    // The next partial run then needs no cold start.
    if (!is_partial) remove_tree(scratch);
    return met && all_ran ? 0 : 1;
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
