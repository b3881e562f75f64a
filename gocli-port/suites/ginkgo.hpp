#pragma once
/// How kci speaks to a test program that is built with Ginkgo 2. Each run of it carries out the tests of one name, so
/// that a crash or a signal costs no other result.

#include "request/suite.hpp"
#include "suites/results.hpp"
#include "system/process.hpp"

namespace kci {

struct Test {
    std::string text;  // its name in the program
    Strings names;     // in kci's results; several tests may have one text
    bool serial = false, slow = false;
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
