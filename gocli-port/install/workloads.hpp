#pragma once

#include "cluster/cluster.hpp"
#include "supply/package.hpp"

/// Manifests that come from users and add-ons.
namespace kci {

/// For a run of Helm or kubectl. What may pass, such as a webhook that has yet to start, gets `KubeApi`'s own errors.
[[noreturn]] void fail_as_the_server_did(const std::string& title, const Outcome& outcome);

/// A DaemonSet, a Deployment or a StatefulSet.
bool is_workload(const Json& object);
/// Its kind and name alone.
Json reference_to(const Json& object);
/// Likewise.
Json workloads_among(const Json& objects);
std::string object_title(const Json& object);

/// These two take a workload as the API server has it, and judge it as `kubectl rollout status` does.
bool has_rolled_out(const Json& live);
std::string rollout_gap(const Cluster& cluster, const Json& live);
/// What an object lacks. `awaited` names it, and may give a `condition` and fields of its `status`. Without a
/// condition, a workload must have rolled out.
std::string object_gap(const Cluster& cluster, const Json& awaited);
void await_objects(const Cluster& cluster, const Json& awaited);
/// Why the first of these pods' containers waits. An image that can never come is an error.
std::string waiting_reason(const Cluster& cluster, const std::string& space, const std::string& selector);

/// Replaces the pods of each such workload.
void restart_workloads(const Cluster& cluster, const Json& objects);

Json references_to(const Json& objects);
/// The references in `before` that are to be removed, because `now` lacks them.
Json dropped_objects(const Cluster& cluster, const Json& before, const Json& now);

}  // namespace kci
