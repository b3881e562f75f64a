#pragma once

#include "cluster/cluster.hpp"

namespace kci {

struct ProbeResult {
    std::string node;
    bool passed = false;
    std::string output;
};

struct SliceSurvey {
    std::size_t slices = 0, devices = 0;
    Strings faults;
};

/// Of all drivers. A driver of the user's own must have a slice, since no probe pod claims its devices.
SliceSurvey survey_slices(const Cluster& cluster);

/// Runs a pod on each node under the `restricted` Pod Security level. With our driver it claims a device and drives
/// it with nvme-probe; otherwise it resolves a Service. It erases no device, and leaves no pod or claim.
std::vector<ProbeResult> run_probe_pods(const Cluster& cluster);

}  // namespace kci
