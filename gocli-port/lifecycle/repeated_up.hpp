#pragma once

#include "lifecycle/up.hpp"

namespace kci {

/// What `up` does with a cluster that exists. False if there is none, or only what an interrupted `up` left.
bool start_existing(const Request& request, const ClusterLocation& location, const UpOptions& options,
                    Backend& backend);

}  // namespace kci
