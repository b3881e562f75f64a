#pragma once

#include "base/files.hpp"
#include "plan/topology.hpp"

namespace kci {

/// From the preset or the file in KUBEVIRTCI_TOPOLOGY, or else from the variables of kubevirtci's device lanes.
Topology chosen_topology(const Settings& settings);
/// One of kci's by its name, or a file by its path from `folder`.
ModelFile find_model(const fs::path& folder, const std::string& given, const std::string& where);

}  // namespace kci
