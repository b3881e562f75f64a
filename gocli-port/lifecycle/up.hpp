#pragma once

#include "cluster/cluster.hpp"
#include "request/request.hpp"

namespace kci {

struct UpOptions {
    RunSettings run;
    bool retain = false;  // keep the VMs of a failed `up`
    fs::path artifacts;   // a second place for the logs of a failure
};

enum class StartKind { cold, warm, existing, nearest };
/// To users, a start from the nearest entry is a warm one.
constexpr auto names_of(StartKind) { return std::array{"cold", "warm", "existing", "warm"}; }

/// Makes the cluster, or starts the one that exists if it was made with the same settings.
StartKind bring_up(const Request& request, const ClusterLocation& location, const UpOptions& options,
                   Backend& backend = real_backend());

/// The folder, record and image of a new cluster, with no VM yet. The benchmark's stock cluster starts here too.
Cluster create_cluster(const Request& request, const ClusterLocation& location, const NodeImage& image, RunSettings run,
                       Backend& backend = real_backend());

}  // namespace kci
