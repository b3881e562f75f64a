#include "suites/ginkgo.hpp"

#include "base/digest.hpp"
#include "documents/placeholders.hpp"
#include "system/guarded_child.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

constexpr auto time_to_list = 5min, time_after_timeout = 10min;

/// The first suite of a JSON report, or null. The file is removed.
Json take_report(const fs::path& file) {
    Json report = Json::parse(read_file_or_empty(file), nullptr, false);
    fs::remove(file);
    return report.is_array() && !report.empty() && dig(report, "/0/SpecReports").is_array() ? std::move(report.front())
                                                                                            : Json();
}

bool is_test(const Json& spec) { return text_at(spec, "/LeafNodeType") == "It"; }

std::string text_of(const Json& spec) {
    Strings parts;
    for (const auto& part : dig(spec, "/ContainerHierarchyTexts")) parts.push_back(scalar_text(part));
    parts.push_back(text_at(spec, "/LeafNodeText"));
    std::erase(parts, "");
    return join(parts, " ");
}

bool is_marked(const Json& spec, const std::string& label) {
    return contains(Json{dig(spec, "/ContainerHierarchyLabels"), dig(spec, "/LeafNodeLabels")}.dump(),
                    Json(label).dump()) ||
           contains(text_of(spec), "[" + label + "]");
}

std::string failure_in(const Json& spec) {
    constexpr std::size_t longest = 2000;
    const std::string message =
        trim(text_at(spec, "/Failure/Message") + "\n" + text_at(spec, "/Failure/ForwardedPanic"));
    return redact(message).substr(0, longest);
}

TestResult result_of(const Json& spec) {
    const std::string state = text_at(spec, "/State");
    return {.state = state == "passed"    ? TestState::passed
                     : state == "skipped" ? TestState::skipped
                                          : TestState::failed,
            .message = failure_in(spec)};
}

/// What the test's own state does not tell: the set-up around it has failed, or has skipped everything.
std::optional<TestResult> trouble_around(const Json& report) {
    for (const auto& spec : dig(report, "/SpecReports")) {
        if (is_test(spec) || !spec.contains("Failure")) continue;
        const TestResult result = result_of(spec);
        return TestResult{.state = result.state == TestState::skipped ? result.state : TestState::broken,
                          .message = fmt::format("{}: {}", text_at(spec, "/LeafNodeType"), result.message)};
    }
    return std::nullopt;
}

}  // namespace

Ginkgo::Ginkgo(const Suite& suite, fs::path program, Json variables, fs::path scratch)
    : suite_(suite), program_(std::move(program)), scratch_(std::move(scratch)), variables_(std::move(variables)) {
    variables_["suite"] = suite.folder.empty() ? scratch_ / "suite" : suite.folder;
    for (const auto& [name, content] : suite.files)
        write_file(scratch_ / "suite" / name, content, 0600, Durability::cached);
}

Command Ginkgo::command(const Strings& flags, const fs::path& artifacts) const {
    Json variables = variables_;
    variables["artifacts"] = artifacts;
    Command command{.argv = {program_}, .directory = artifacts};
    append(command.argv, flags);
    if (const std::string labels = text_at(variables, "/labels"); !labels.empty())
        command.argv.push_back("--ginkgo.label-filter=" + labels);
    for (const auto& argument : dig(suite_.document.tree, "/arguments"))
        command.argv.push_back(substitute_text(scalar_text(argument), variables));
    for (const auto& [name, value] : dig(suite_.document.tree, "/env").items())
        command.environment[name] = substitute_text(scalar_text(value), variables);
    // The tests must never find another cluster of the user's.
    command.environment["KUBECONFIG"] = text_at(variables, "/kubeconfig");
    command.environment["KUBECACHEDIR"] = scratch_ / "kubectl-cache";
    command.environment["ARTIFACTS"] = artifacts;
    return command;
}

std::vector<Test> Ginkgo::list_tests() {
    const fs::path file = scratch_ / "list.json";
    // Without any focus, Kubernetes' program leaves out the tests of optional features.
    const Strings flags{"--ginkgo.dry-run", "--ginkgo.focus=.", "--ginkgo.no-color",
                        "--ginkgo.json-report=" + file.string()};
    const Outcome outcome = kci::run(command(flags, scratch_), time_limit(time_to_list, "listing the tests"));
    const Json report = take_report(file);
    if (outcome.status != 0 || report.is_null()) {
        fail(
            "{} did not list its tests, and ended with status {}. It must be built with Ginkgo 2, and take the suite's "
            "arguments.\n{}",
            program_.string(), outcome.status, indent(last_lines(outcome.out + outcome.err, 10)));
    }
    description_ = text_at(report, "/SuiteDescription");
    std::map<std::string, Test> by_text;
    for (const auto& spec : report.at("SpecReports")) {
        if (!is_test(spec) || text_at(spec, "/State") != "passed") continue;
        const std::string text = text_of(spec);
        Test& test = by_text[suite_.together && suite_.together->matches(text) ? "" : text];
        const auto namesakes = std::ranges::count(test.texts, text);
        test.texts.push_back(text);
        test.names.push_back(namesakes == 0 ? text : fmt::format("{} ({})", text, namesakes + 1));
        test.serial |= is_marked(spec, "Serial") || is_marked(spec, "Disruptive") || dig(spec, "/IsSerial") == true;
        test.serial |= suite_.serial && suite_.serial->matches(text);
        test.slow |= is_marked(spec, "Slow");
    }
    std::vector<Test> tests;
    tests.reserve(by_text.size());
    for (auto& entry : by_text) tests.push_back(std::move(entry.second));
    return tests;
}

Strings Ginkgo::list_images() const {
    const Json& flags = dig(suite_.document.tree, "/listImages");
    if (flags.empty()) return {};
    return split(run_checked(command(flags.get<Strings>(), scratch_), time_limit(time_to_list, "listing the images")),
                 '\n');
}

std::vector<TestResult> Ginkgo::run(const Test& test, const fs::path& log, const fs::path& artifacts,
                                    const Tick& tick) const {
    const fs::path file = scratch_ / (short_digest(test.text()) + ".json");
    Strings focus;
    for (const auto& text : test.texts) focus.push_back(TestPattern::exactly(description_ + " " + text));
    const Strings flags{"--ginkgo.focus=" + join(focus, "|"), "--ginkgo.no-color",
                        fmt::format("--ginkgo.timeout={}s", suite_.timeout.count()),
                        "--ginkgo.json-report=" + file.string()};
    Command running = command(flags, artifacts);
    running.log = log;

    const auto start = Clock::now();
    std::optional<int> status;
    for (GuardedChild child(running); !status && Clock::now() - start < suite_.timeout + time_after_timeout; tick())
        status = child.wait_for(200ms);

    const Json report = take_report(file);
    std::multimap<std::string, TestResult> by_text;
    for (const auto& spec : dig(report, "/SpecReports")) {
        // A test that skips itself says why, unlike those that were not chosen.
        if (is_test(spec) && includes(test.texts, text_of(spec)) &&
            (text_at(spec, "/State") != "skipped" || spec.contains("Failure")))
            by_text.emplace(text_of(spec), result_of(spec));
    }
    const std::string end = status ? fmt::format("ended with status {}", *status) : "did not end in time";
    const TestResult absent = trouble_around(report).value_or(TestResult{
        .state = TestState::broken, .message = fmt::format("{} {}, and gave no result.", suite_.program, end)});
    const bool blames_test =
        std::ranges::any_of(by_text, [](const auto& entry) { return entry.second.state == TestState::failed; });
    // A pass does not count if the program has failed after it.
    if (status != 0 && !blames_test) by_text.clear();
    std::vector<TestResult> results;
    results.reserve(test.texts.size());
    for (const auto& text : test.texts)
        results.push_back(by_text.contains(text) ? by_text.extract(by_text.lower_bound(text)).mapped() : absent);
    for (auto& result : results) result.seconds = seconds_since(start) / static_cast<double>(results.size());
    return results;
}

}  // namespace kci
