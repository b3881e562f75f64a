#include "cli/command.hpp"
#include "lanes/lane_file.hpp"
#include "settings/values.hpp"
#include "suites/suite_run.hpp"

namespace kci {
namespace {

int suite_list(Invocation& call) {
    Json list = Json::array();
    std::vector<Strings> rows{{"SUITE", "PROGRAM", "TITLE"}};
    for (const auto& name : suite_names()) {
        const Suite suite = read_suite(name);
        list.push_back({{"name", name},
                        {"program", suite.program},
                        {"title", suite.title},
                        {"settings", suite.settings(chosen_provider(call.settings).kubernetes)}});
        rows.push_back({name, suite.program, suite.title});
    }
    call.report(list, table_text(rows));
    return 0;
}

void choose_tests(const Arguments& arguments, SuiteOptions& options) {
    // As in Ginkgo, a test needs to match only one of several.
    Strings focus;
    for (const auto& [flag, text] : arguments.options) {
        if (text.empty() || (flag != "focus" && flag != "skip")) continue;
        const TestPattern pattern(text, "--" + flag);
        if (flag == "skip") options.filter.skip.push_back(pattern);
        if (flag == "focus") focus.push_back("(?:" + text + ")");
    }
    if (!focus.empty()) options.filter.focus.emplace_back(join(focus, "|"), "--focus");

    const std::string shard = arguments.value("shard").value_or("1/1");
    const Strings parts = split(shard, '/');
    const auto number = [&](std::size_t index) { return parts.size() == 2 ? to_integer(parts[index]).value_or(0) : 0; };
    if (number(0) < 1 || number(0) > number(1) || number(1) > max_shards)
        refuse("--shard=\"{}\" is not valid. Give the shard and their number, which is up to {}, such as 2/4.",
               printable(shard), max_shards);
    std::tie(options.shard, options.shards) = std::pair(number(0), number(1));

    if (arguments.flag("fresh") && arguments.flag("failed"))
        refuse("--fresh drops the results that --failed needs. Give only one of them.");
    options.repeat = arguments.flag("fresh") ? Repeat::all : arguments.flag("failed") ? Repeat::failed : Repeat::usual;
}

int suite_run(Invocation& call) {
    const Suite suite = read_suite(call.operand(0));
    SuiteOptions options{.up = {call.run_settings(), call.arguments.flag("retain"), call.environment["ARTIFACTS"]}};
    choose_tests(call.arguments, options);
    if (const auto jobs = call.arguments.value("jobs"))
        options.jobs =
            parse_value({.type = ValueType::integer, .least = 1, .most = max_tests_at_once}, *jobs, "--jobs");
    options.settings = [&](const Environment& of_suite) {
        return Settings(with_suite_settings(of_suite, call.environment), call.arguments, Scope::plan);
    };
    options.folder = call.artifacts_folder() /
                     ("suite-" + suite.name + (options.shards > 1 ? fmt::format("-{}", options.shard) : ""));
    if (call.arguments.flag("list"))
        options.list = [&](const Strings& names) { call.report(names, join(names, "\n") + "\n"); };

    int status = 0;
    run_suite(suite, options, call.folders, call.location, [&](const SuiteReport& report) {
        call.report(report.json(), report.text());
        status = report.succeeded() ? 0 : 1;
    });
    return status;
}

}  // namespace

Subcommands suite_commands() {
    return {{"suite list", "", "List the test suites of other projects that kci can run.", suite_list, {output_option}},
            {"suite run",
             "NAME",
             "Make a cluster for a suite or check the one that exists, and run its tests. Exits 1 if one fails.",
             suite_run,
             {{"focus", "RE", "Only the tests whose names match this regular expression."},
              {"skip", "RE", "Leave out the tests whose names match."},
              {"list", "", "Print the names of the chosen tests, and run none."},
              {"failed", "", "Run only the tests that failed or did not run last time."},
              {"fresh", "", "Start again, and do not resume an interrupted run."},
              {"j,jobs", "N", "Tests at once. The default is as many as keep the host busy."},
              {"shard", "I/N", "Only the Ith of N shares of the tests."},
              {"retain", "", "Keep the VMs if making the cluster fails."},
              artifacts_option,
              output_option},
             Scope::plan}};
}

}  // namespace kci
