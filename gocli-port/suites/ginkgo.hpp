#pragma once
/// How kci speaks to a test program that is built with Ginkgo 2. Each run of it carries out as few tests as it can,
/// so that a crash or a signal costs no other result.

#include "request/suite.hpp"
#include "suites/results.hpp"
#include "system/process.hpp"

namespace kci {

/// What one run of the program carries out: the tests of one name, or those that the suite keeps together.
struct Test {
    Strings texts;  // the name of each in the program
    Strings names;  // and in kci's results, where no two are the same
    bool serial = false, slow = false;

    [[nodiscard]] const std::string& text() const { return texts.front(); }
};

class Ginkgo {
  public:
    /// `variables` fill the suite's arguments. All files go into the private folder `scratch`.
    Ginkgo(const Suite& suite, fs::path program, Json variables, fs::path scratch);

    /// Those with the suite's labels, by name. It needs no cluster.
    std::vector<Test> list_tests();
    /// With the names that the program prints for the suite's `listImages`.
    [[nodiscard]] Strings list_images() const;
    /// One result for each name. What the program prints goes to `log`, and its own files to `artifacts`.
    [[nodiscard]] std::vector<TestResult> run(const Test& test, const fs::path& log, const fs::path& artifacts,
                                              const Tick& tick) const;

  private:
    [[nodiscard]] Command command(const Strings& flags, const fs::path& artifacts) const;

    const Suite& suite_;
    fs::path program_, scratch_;
    Json variables_;
    std::string description_;  // Ginkgo puts it before each name that it compares with a focus
};

}  // namespace kci
