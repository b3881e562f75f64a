#pragma once

#include <map>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace kci::bench {

/// One value per run, by what was run and then by metric.
using Samples = std::map<std::string, std::map<std::string, std::vector<double>>>;

/// Writes results.json, results.md and chart.svg. Tells whether every required target holds, or in a partial run every
/// one that was measured. A partial run keeps the folder's other figures if they were taken under the same conditions.
bool write_report(const fs::path& folder, const Samples& samples, const Json& conditions, bool is_partial);

}  // namespace kci::bench
