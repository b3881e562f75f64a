#pragma once

#include <map>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace kci::bench {

/// One value per run, by what was run and then by metric.
using Samples = std::map<std::string, std::map<std::string, std::vector<double>>>;

/// Writes results.json, results.md and chart.svg. Tells whether every required target holds.
bool write_report(const fs::path& folder, const Samples& samples, const Json& conditions);
/// The samples of the folder's report, which must have the same conditions but for the host. These gain the scenarios
/// that run `again`, each with its host if that is another.
Samples resume_report(const fs::path& folder, const Strings& again, Json& conditions);

}  // namespace kci::bench
