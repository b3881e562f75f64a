#pragma once

#include "cluster/cluster.hpp"

namespace kci {

struct DriverLogOptions {
    std::string node;  // empty for all
    bool follow = true;
};

/// Hands `show` each line of the user's driver, or else of the kubelet plugins, under its pod's and container's name.
/// When following, it goes on to each new container and pod until it is interrupted.
void show_driver_log(const ClusterView& cluster, const DriverLogOptions& options,
                     const std::function<void(const std::string&)>& show);

}  // namespace kci
