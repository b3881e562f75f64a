#pragma once

#include "cluster/cluster.hpp"
#include "request/request.hpp"

namespace kci {

struct Check {
    enum class Verdict { ok, error };
    std::string name;
    Verdict verdict;
    std::string detail;  // with the remedy, unless the verdict is ok
};

/// Whether this host can make the requested cluster at `cluster`.
std::vector<Check> check_host(const Request& request, const ClusterPaths& cluster);
/// Only what building the node image needs.
std::vector<Check> check_image_tools(const Request& request);

/// Fails unless that many nodes of this cluster fit the host, beside the user's other clusters.
void require_memory(const Cluster& cluster, const std::vector<int>& nodes);

/// Fails with every check that did not pass.
void require_passed(const std::vector<Check>& checks);

}  // namespace kci
