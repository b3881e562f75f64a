#include "suites/results.hpp"

#include "base/digest.hpp"
#include "store/format.hpp"

namespace kci {

void fields(Codec& codec, TestResult& value) {
    codec.required("state", value.state);
    codec.optional("seconds", value.seconds);
    codec.optional("message", value.message);
    codec.optional("earlier_failures", value.earlier_failures);
    codec.optional("is_old", value.is_old);
}

void fields(Codec& codec, SuiteResults& value) {
    codec.required("program", value.program);
    codec.required("cluster", value.cluster);
    codec.required("tests", value.tests);
}

namespace {

const std::string results_file = "results.json";
const Format results_format{.remedy = "Start again with --fresh."};

}  // namespace

void TestResult::record(TestState end, double taken, const std::string& said) {
    const bool evades = end == TestState::skipped && earlier_failures > 0;
    state = evades ? TestState::failed : end;
    seconds = taken;
    message = evades ? "It had failed, and has now skipped itself. " + said : said;
}

SuiteResults SuiteResults::read(const fs::path& folder) {
    return fs::exists(folder / results_file) ? results_format.read<SuiteResults>(folder / results_file)
                                             : SuiteResults();
}

void SuiteResults::write(const fs::path& folder) const {
    results_format.write(folder / results_file, *this);
    fs::permissions(folder / results_file, fs::perms(0644));
}

std::int64_t SuiteResults::pending_among(const Strings& names) const {
    return std::count_if(names.begin(), names.end(), [&](const std::string& name) {
        return tests.contains(name) && tests.at(name).state == TestState::pending;
    });
}

void SuiteResults::begin(const Strings& chosen, Repeat repeat, const std::string& with_program,
                         const std::string& on_cluster) {
    const auto is_pending = [](const auto& entry) { return entry.second.state == TestState::pending; };
    if (repeat == Repeat::failed) {
        if (tests.empty())
            refuse("--failed finds no earlier run in this folder. Leave it out, or give that run's --artifacts.");
        if (program != with_program)
            refuse("--failed cannot go on with results of another test program. Start again with --fresh.");
    } else if (program != with_program || cluster != on_cluster) {
        if (repeat == Repeat::usual && std::any_of(tests.begin(), tests.end(), is_pending)) {
            refuse(
                "the folder holds an unfinished run {}. --fresh drops its results{}, and --artifacts names another "
                "folder.",
                program != with_program ? "of another test program" : "on another cluster",
                program != with_program ? "" : ", --failed keeps its passes");
        }
        tests.clear();
    }
    const bool resumes = repeat == Repeat::usual && pending_among(chosen) > 0;
    if (std::none_of(tests.begin(), tests.end(), is_pending)) {
        for (auto& entry : tests) entry.second.is_old = true;
    }
    for (const auto& name : chosen) {
        TestResult& result = tests[name];
        if (repeat != Repeat::failed && (!resumes || result.is_old)) result = {};
        if (result.has_failed() && repeat == Repeat::failed) result = {.earlier_failures = result.earlier_failures + 1};
        result.is_old = false;
    }
    if (repeat == Repeat::failed && pending_among(chosen) == 0)
        refuse("--failed finds no failure among the {} chosen tests. Leave it out to run them again.", chosen.size());
    std::tie(program, cluster) = std::tie(with_program, on_cluster);
}

fs::path logs_of_test(const std::string& name) {
    constexpr std::size_t longest = 100;
    std::string words = name;
    std::replace_if(
        words.begin(), words.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
    return fs::path("failures") /
           (join(split(words, '-'), "-").substr(0, longest) + "-" + short_digest(name).substr(0, 8));
}

}  // namespace kci
