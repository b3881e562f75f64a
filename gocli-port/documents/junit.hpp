#pragma once

#include "base/text.hpp"

namespace kci {

struct JunitCase {
    /// `flaky` is a failure that a later attempt has made good.
    enum class Result { passed, failed, error, skipped, flaky };
    std::string name;
    double seconds = 0;
    Result result = Result::passed;
    std::string message, output;
};

struct JunitSuite {
    std::string name;
    double seconds = 0;
    std::vector<JunitCase> cases;
};

std::string junit_xml(const std::string& name, const std::vector<JunitSuite>& suites);

}  // namespace kci
