#pragma once

#include <optional>
#include <string_view>

/// Texts that Kubernetes' components parse further. Each function gives nothing for a text that they would refuse.
namespace kci {

/// In seconds, from a text such as 1h30m or 0.5s.
std::optional<double> go_duration(std::string_view text);
/// From a text such as 500m, 1.5Gi or 1e9.
std::optional<double> kubernetes_quantity(std::string_view text);

}  // namespace kci
