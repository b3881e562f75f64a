#pragma once

#include "lifecycle/up.hpp"

namespace kci {

/// The plan's request, with the record's digest for drop-ins that are the same, and its first provider for the present
/// one.
std::map<std::string, std::string> comparable_request(const ClusterRecord& record, const Plan& plan);

/// Installs the add-ons that the cluster lacks or has unready, and those that have changed.
void catch_up_on_addons(const Cluster& cluster, const Request& request);

/// What `up` does with a cluster that exists. False if there is none, or only what an interrupted `up` left.
bool start_existing(const Request& request, const ClusterLocation& location, const UpOptions& options,
                    Backend& backend);

}  // namespace kci
