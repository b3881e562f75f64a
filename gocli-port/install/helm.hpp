#pragma once

#include "base/json.hpp"
#include "image/releases.hpp"

namespace kci {

/// The objects that `helm template` makes of a chart in an archive. `chart` is {name, path, namespace, values}.
/// Helm is the one on PATH, or else its official release.
Json render_chart(const fs::path& archive, const Json& chart, const std::string& kubernetes, const Releases& releases);

}  // namespace kci
