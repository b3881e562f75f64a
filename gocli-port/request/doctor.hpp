#pragma once

#include "request/request.hpp"

namespace kci {

struct Check {
    enum class Verdict { ok, warning, error };
    std::string name;
    Verdict verdict;
    std::string detail;  // with the remedy, unless the verdict is ok
};

/// Whether this host can make the requested cluster at `cluster`.
std::vector<Check> check_host(const Request& request, const ClusterPaths& cluster);
/// Those of the checks that do not depend on the moment: what its QEMU, its CPU and its devices can do.
std::vector<Check> check_abilities(const Request& request);
/// Only what building the node image needs.
std::vector<Check> check_image_tools(const Request& request);

struct RunningClusters {
    Strings names;
    std::uint64_t memory = 0;
};

RunningClusters running_clusters(const fs::path& clusters, const fs::path& except = {});

/// Fails unless that many nodes of this cluster fit the host, beside the user's other clusters.
void require_memory(const GuestSpec& guest, const ClusterPaths& cluster, const std::vector<int>& nodes);

/// Fails with every check that did not pass.
void require_passed(const std::vector<Check>& checks);

}  // namespace kci
