#pragma once

#include <chrono>

#include "base/files.hpp"
#include "documents/embedded.hpp"
#include "documents/yaml.hpp"
#include "settings/settings.hpp"

namespace kci {

inline constexpr int max_tests_at_once = 64;

/// A regular expression as Go and Ginkgo read it. It matches any part of a test's name.
class TestPattern {
  public:
    /// `origin` names the text in the refusal of a bad one.
    TestPattern(const std::string& text, const std::string& origin);
    [[nodiscard]] bool matches(const std::string& name) const { return matches_(name); }
    /// The expression that matches only this text.
    static std::string exactly(const std::string& text);

  private:
    std::function<bool(const std::string&)> matches_;
};

/// A test must match each of `focus`, and none of `skip`.
struct TestFilter {
    std::vector<TestPattern> focus, skip;

    [[nodiscard]] bool admits(const std::string& name) const;
};

/// Somebody's Ginkgo tests, and what they need of a cluster. docs/suites.md describes the folder.
struct Suite {
    std::string name, title;
    std::string origin;     // what a user types for it
    fs::path folder;        // empty for one that is built in
    FileTree files;         // of one that is built in
    YamlDocument document;  // it has passed the schema
    std::string program;
    TestFilter filter;
    std::optional<TestPattern> serial;    // tests that run alone, though they are not marked so
    std::optional<TestPattern> together;  // tests that rely on each other, and so share one run of the program
    std::chrono::seconds timeout{};       // of each test

    /// The settings that it needs on this version of Kubernetes.
    [[nodiscard]] Environment settings(const std::string& kubernetes) const;
    /// Its filter of labels, where a kubelet is older than each of these minors. It may be empty.
    [[nodiscard]] std::string labels(const Strings& minors) const;
    /// Why the test is known to fail where these conditions hold. Empty if it is not.
    [[nodiscard]] std::string known_failure(const std::string& test, const Json& conditions) const;

    std::vector<TestPattern> known_failures;  // in the order of the document's
};

Strings suite_names();
/// One that is built in, or the folder of a path that holds a slash.
Suite read_suite(const std::string& given);
/// What the `when` of a known failure may name.
Json suite_conditions(const std::string& accel, const std::string& provider, const std::string& kubernetes,
                      bool offline);

/// `given` with the suite's settings added. The user's value wins, and lists are joined.
Environment with_suite_settings(const Environment& needed, Environment given);
/// Those of the needed settings that a cluster's request falls short of, each as NAME=value.
Strings unmet_settings(const Environment& needed, const std::map<std::string, std::string>& request);

}  // namespace kci
