#pragma once

#include "documents/yaml.hpp"

/// Checks of drop-in files. Each refusal names the file and the line.
namespace kci {

void check_feature_settings(const YamlDocument& document, const Json& variables, Strings& warnings);

}  // namespace kci
