#pragma once

#include <array>
#include <map>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace kci {

/// `broken` says that the program crashed, or that its set-up failed.
enum class TestState { pending, passed, failed, broken, skipped };
constexpr auto names_of(TestState) { return std::array{"pending", "passed", "failed", "broken", "skipped"}; }

struct TestResult {
    TestState state = TestState::pending;
    double seconds = 0;
    std::string message;
    int earlier_failures = 0;  // that --failed has run again
    bool is_old = false;       // from before the last run, which did not choose this test

    void record(TestState end, double taken, const std::string& said);
    [[nodiscard]] bool has_failed() const { return state == TestState::failed || state == TestState::broken; }
};

/// Which of the chosen tests a run carries out.
enum class Repeat {
    usual,   // those that an interrupted run has left, or else all
    all,     // --fresh
    failed,  // --failed
};

/// The file results.json. It is written after each test, so that a run can go on from there.
struct SuiteResults {
    std::string program, cluster;  // a digest and an id, of what the results were got with
    std::map<std::string, TestResult> tests;

    /// Empty if there is none.
    static SuiteResults read(const fs::path& folder);
    void write(const fs::path& folder) const;

    [[nodiscard]] std::int64_t pending_among(const Strings& names) const;
    /// Marks those of the `chosen` tests as pending that are to run. Refuses to mix or lose results unasked.
    void begin(const Strings& chosen, Repeat repeat, const std::string& with_program, const std::string& on_cluster);
};

/// Where a failed test's logs are kept, below the folder of the results.
fs::path logs_of_test(const std::string& name);

}  // namespace kci
