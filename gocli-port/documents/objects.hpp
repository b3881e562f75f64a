#pragma once

#include "base/json.hpp"

namespace kci {

/// The Kubernetes objects of a YAML text, with lists flattened. One without a kind or a name is refused with its line.
Json read_manifests(std::string_view text, const std::string& origin);

}  // namespace kci
