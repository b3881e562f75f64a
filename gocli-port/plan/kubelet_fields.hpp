#pragma once

#include "documents/yaml.hpp"

/// The types of the kubelet's configuration, field by field.
namespace kci {

/// Refuses a value that the kubelet cannot read, with the file and the line.
void check_kubelet_dropin(const YamlDocument& document, Strings& warnings);

/// The type of the field that a flag is named after, as `require_flag_value` takes it. Empty if there is none.
std::string kubelet_flag_type(const std::string& flag);

}  // namespace kci
