#pragma once

#include "documents/yaml.hpp"

namespace kci {

/// Whether each `NAME: value` line at `pointer` is true of `variables`. A name that is none of them is refused.
bool conditions_hold(const YamlDocument& document, const std::string& pointer, const Json& variables);

}  // namespace kci
