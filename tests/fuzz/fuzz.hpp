#pragma once

#include <map>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

/// What holds for kci's parsers whatever their input. libFuzzer and the seeded unit tests both check it.
namespace kci {

/// It may refuse its input. Any other exception is a finding.
struct FuzzTarget {
    void (*check)(const std::string& input);
    Strings samples;  // valid inputs, from which others are made
};

const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace kci
