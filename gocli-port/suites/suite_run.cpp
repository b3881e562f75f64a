#include "suites/suite_run.hpp"

#include "base/digest.hpp"
#include "cluster/client_files.hpp"
#include "inspect/logs.hpp"
#include "install/image_load.hpp"
#include "suites/suite_supply.hpp"
#include "suites/test_run.hpp"
#include "suites/testbed.hpp"
#include "system/progress.hpp"
#include "vm/allowance.hpp"

namespace kci {
namespace {

bool is_admitted(const Test& test, const TestFilter& filter) {
    return std::ranges::any_of(test.texts, [&](const std::string& text) { return filter.admits(text); });
}

/// They are dealt out to the shards in the order of their names.
std::vector<Test> chosen_tests(const Suite& suite, std::vector<Test> tests, const SuiteOptions& options) {
    std::erase_if(tests, [&](const Test& test) { return !is_admitted(test, suite.filter); });
    const std::size_t of_suite = tests.size();
    if (of_suite == 0)
        fail("the suite {} selects none of the tests of {}. Is it the right program?", suite.name, suite.program);
    std::erase_if(tests, [&](const Test& test) { return !is_admitted(test, options.filter); });
    if (tests.empty())
        fail("--focus and --skip leave none of the {} tests of {}. --list shows their names.", of_suite, suite.name);
    std::vector<Test> of_shard;
    for (std::size_t index = options.shard - 1; index < tests.size(); index += options.shards)
        of_shard.push_back(tests[index]);
    if (of_shard.empty())
        fail("the shard {} of {} gets none of the {} tests. Use fewer shards.", options.shard, options.shards,
             tests.size());
    return of_shard;
}

Pace pace_for(const Suite& suite, const SuiteOptions& options, const GuestSpec& guest) {
    if (options.jobs) return {*options.jobs, *options.jobs};
    const int cpus = std::min(own_allowance().cpus, guest.total(&Machine::cpus));
    const int most = std::min(6 * cpus, suite.document.tree.value("atOnce", max_tests_at_once));
    return {std::min(cpus, most), most};
}

}  // namespace

void run_suite(const Suite& suite, const SuiteOptions& options, const Folders& folders, const ClusterLocation& location,
               const std::function<void(const SuiteReport&)>& report) {
    const Testbed testbed(suite, options, folders, location);
    const Settings settings = options.settings({});
    const std::string kubernetes = testbed.guest().provider.kubernetes;
    const fs::path& folder = options.folder;
    const fs::path place = folders.state / "suites" / short_digest(folder.string());
    const auto lock = Lock::if_free(lock_of(place));
    if (!lock)
        refuse("another run writes its results to {}. Wait for it, or name another folder with --artifacts.",
               folder.string());
    const StagedDirectory scratch(place);

    const fs::path file = find_test_program(suite, settings, folders, kubernetes, testbed.is_own_build()),
                   kubeconfig = scratch.path() / "kubeconfig";
    Ginkgo program(suite, file,
                   {{"kubeconfig", kubeconfig},
                    {"kubectl", location.paths.kubectl()},
                    {"kubernetesVersion", kubernetes},
                    {"nodes", testbed.nodes()},
                    {"labels", suite.labels(testbed.minors_ahead_of_a_kubelet())}},
                   scratch.path());
    const std::vector<Test> tests = chosen_tests(suite, program.list_tests(), options);
    Strings names;
    for (const auto& test : tests) append(names, test.names);
    if (options.list) return options.list(names);

    SuiteResults results = options.repeat == Repeat::all ? SuiteResults() : SuiteResults::read(folder);
    results.begin(names, options.repeat, sha256_of_file(file), testbed.id());
    if (const auto kept = std::ssize(names) - results.pending_among(names); kept > 0)
        note(fmt::format("{} of the {} tests have their results already, and do not run again.", kept, names.size()));
    SuiteImages images;
    in_phase("Finding the tests' images", [&] { images = find_test_images(suite, program, settings, folders); });

    const Cluster cluster = testbed.ready();
    if (!images.archives.empty())
        in_phase("Loading the tests' images",
                 [&] { load_images(cluster.allowing(2h), images.archives, cluster.record.node_numbers()); });
    // The user may have pointed the cluster's own file at another namespace, or even at another cluster.
    write_file(kubeconfig, to_yaml(fresh_kubeconfig(cluster)));
    results.cluster = cluster.record.id;
    if (results.pending_among(names) == std::ssize(results.tests)) remove_tree(folder / "failures");
    results.write(folder);

    const Machine& machine = cluster.spec.machine;
    const Json conditions = suite_conditions(name_of(machine.accel), cluster.spec.provider.name,
                                             kubernetes_in(cluster.record.image_variables), machine.offline);
    const LooseEnd reporting = loose_end("ending the tests and writing their report");
    const auto write_report = [&] {
        const SuiteReport made(suite, results, names, conditions, folder);
        write_file(folder / "junit.suite.xml", made.junit(), 0644);
        report(made);
        return made.succeeded();
    };
    try {
        TestRun{program,
                results,
                folder,
                scratch.path(),
                pace_for(suite, options, cluster.spec),
                [&](const std::string& name) { return !suite.known_failure(name, conditions).empty(); }}
            .carry_out(tests, cluster);
    } catch (const std::exception&) {
        write_report();
        note("The same command goes on with the tests that did not run.");
        throw;
    }
    if (holds_collected_logs(folder / "cluster-logs")) remove_tree(folder / "cluster-logs");
    if (write_report()) return;
    if (const auto problem = failure_of([&] {
            in_phase("Collecting logs", [&] { collect_logs(cluster.allowing(10min), folder / "cluster-logs"); });
        }))
        warn(*problem);
}

}  // namespace kci
