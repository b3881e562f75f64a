#pragma once

#include "request/suite.hpp"
#include "suites/results.hpp"

namespace kci {

/// The results of the chosen tests, weighed against the suite's known failures.
class SuiteReport {
  public:
    /// `conditions` are those of `suite_conditions`.
    SuiteReport(const Suite& suite, const SuiteResults& results, const Strings& chosen, const Json& conditions,
                fs::path folder);

    [[nodiscard]] Json json() const;
    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::string junit() const;
    /// All have ended, one at least was not skipped, and only known failures failed.
    [[nodiscard]] bool succeeded() const;

  private:
    struct Row {
        std::string name, verdict, reason;
        TestResult result;
    };
    [[nodiscard]] std::int64_t count(const std::string& verdict) const;

    std::string name_;
    fs::path folder_;
    std::vector<Row> rows_;
};

/// The state's name, or known-failure, unexpected-pass, or flaky for a pass after --failed.
std::string verdict_on(const TestResult& result, bool is_known_to_fail);

}  // namespace kci
