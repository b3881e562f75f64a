#include "suites/suite_report.hpp"

#include "base/names.hpp"
#include "documents/junit.hpp"

namespace kci {
namespace {

using enum JunitCase::Result;

struct Verdict {
    std::string name, in_words;
    JunitCase::Result in_junit;
};
const std::vector<Verdict> verdicts{{"passed", "passed", passed},
                                    {"flaky", "passed when run again", flaky},
                                    {"unexpected-pass", "passed although known to fail", passed},
                                    {"known-failure", "failed as is known", skipped},
                                    {"skipped", "skipped by the suite", skipped},
                                    {"failed", "failed", failed},
                                    {"broken", "gave no result", error},
                                    {"pending", "did not run", error}};

std::string first_line(const std::string& text) { return printable(text.substr(0, text.find('\n'))); }

}  // namespace

std::string verdict_on(const TestResult& result, bool is_known_to_fail) {
    if (result.state == TestState::failed && is_known_to_fail) return "known-failure";
    if (result.state != TestState::passed) return name_of(result.state);
    return is_known_to_fail ? "unexpected-pass" : result.earlier_failures > 0 ? "flaky" : "passed";
}

SuiteReport::SuiteReport(const Suite& suite, const SuiteResults& results, const Strings& chosen, const Json& conditions,
                         fs::path folder)
    : name_(suite.name), folder_(std::move(folder)) {
    for (const auto& name : chosen) {
        const std::string reason = suite.known_failure(name, conditions);
        rows_.push_back({name, verdict_on(results.tests.at(name), !reason.empty()), reason, results.tests.at(name)});
    }
}

std::int64_t SuiteReport::count(const std::string& verdict) const {
    return std::count_if(rows_.begin(), rows_.end(), [&](const Row& row) { return row.verdict == verdict; });
}

bool SuiteReport::succeeded() const {
    return count("failed") + count("broken") + count("pending") == 0 && count("skipped") < std::ssize(rows_);
}

Json SuiteReport::json() const {
    Json report{{"suite", name_}, {"succeeded", succeeded()}, {"folder", folder_}};
    for (const auto& verdict : verdicts) report["counts"][verdict.name] = count(verdict.name);
    for (const auto& row : rows_) {
        report["tests"].push_back(
            {{"name", row.name},
             {"result", row.verdict},
             {"seconds", row.result.seconds},
             {"message", row.result.message},
             {"knownFailure", row.reason},
             {"logs", row.result.has_failed() ? Json(folder_ / logs_of_test(row.name)) : Json()}});
    }
    return report;
}

std::string SuiteReport::text() const {
    std::string text;
    Strings counts;
    for (const auto& verdict : verdicts) {
        if (count(verdict.name) > 0) counts.push_back(fmt::format("{} {}", count(verdict.name), verdict.in_words));
        for (const auto& row : rows_) {
            if (row.verdict != verdict.name || row.verdict == "passed" || row.verdict == "pending") continue;
            text += fmt::format("{}: {}\n", row.verdict, printable(row.name, 1000));
            if (const std::string why = first_line(row.reason.empty() ? row.result.message : row.reason); !why.empty())
                text += "  " + why + "\n";
            if (row.result.has_failed()) text += "  " + (folder_ / logs_of_test(row.name)).string() + "\n";
        }
    }
    text += fmt::format("{}, of {} tests: {}.\n", name_, rows_.size(), join(counts, ", "));
    return count("skipped") == std::ssize(rows_) ? text + "No test ran.\n" : text;
}

std::string SuiteReport::junit() const {
    constexpr std::size_t kept_lines = 200;
    JunitSuite suite{name_};
    for (const auto& row : rows_) {
        const Verdict& verdict = *std::find_if(verdicts.begin(), verdicts.end(),
                                               [&](const Verdict& one) { return one.name == row.verdict; });
        const std::string& why = row.verdict == "known-failure" ? row.reason : row.result.message;
        const std::string log =
            row.result.has_failed() ? read_file_or_empty(folder_ / logs_of_test(row.name) / "output.log") : "";
        suite.cases.push_back({row.name, row.result.seconds, verdict.in_junit,
                               verdict.in_words + (why.empty() ? "" : ": " + why), last_lines(log, kept_lines)});
        suite.seconds += row.result.seconds;
    }
    return junit_xml("kci suite", {suite});
}

}  // namespace kci
