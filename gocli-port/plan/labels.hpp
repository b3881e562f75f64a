#pragma once

#include "documents/yaml.hpp"

namespace kci {

using Labels = std::map<std::string, std::string>;

/// The map at `pointer`, as the labels of a Node object.
Labels read_labels(const YamlDocument& document, const std::string& pointer);
/// The map at `pointer`, as more attributes of a device in a ResourceSlice.
Json read_attributes(const YamlDocument& document, const std::string& pointer);

}  // namespace kci
