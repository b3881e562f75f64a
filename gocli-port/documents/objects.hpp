#pragma once

#include "documents/yaml.hpp"

namespace kci {

inline constexpr std::uint64_t max_manifests_size = 32 * MiB;

/// The Kubernetes objects of a YAML text, with lists flattened. One without a kind or a name is refused with its line.
Json read_manifests(std::string_view text, const std::string& origin, YamlBudget* budget = nullptr);

}  // namespace kci
