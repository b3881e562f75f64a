#pragma once
// The file from which virt-launcher learns the PCI address of a claimed device.

#include "base/json.hpp"
#include "core/claim.hpp"
#include "core/config.hpp"
#include "core/device.hpp"

namespace kci::driver {

Json kubevirt_metadata(const Config& config, const Claim& claim, const std::string& request, const Devices& devices);

/// Where in the container KubeVirt 1.8 and 1.9 look for it.
std::vector<std::string> kubevirt_metadata_paths(const Claim& claim, const std::string& request,
                                                 const std::string& driver);

}  // namespace kci::driver
