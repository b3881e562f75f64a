#pragma once

#include "cluster/cluster.hpp"
#include "image/helm.hpp"

namespace kci {

/// A chart as a cluster has it.
struct HelmRelease {
    std::string name, space;
    bool operator==(const HelmRelease&) const = default;

    [[nodiscard]] Helm helm(const Cluster& cluster) const { return {Releases{cluster.asked.downloads}, name}; }
    /// Runs Helm on it, until the cluster's deadline. Returns what Helm has printed.
    std::string run(const Cluster& cluster, Command command) const;

    /// The revision that is deployed, or 0.
    [[nodiscard]] int revision(const Cluster& cluster) const;
    /// Those of that revision, without its hooks.
    [[nodiscard]] Json objects(const Cluster& cluster) const;
    /// Undoes a change, without hooks. For 0 it uninstalls the release.
    void return_to(const Cluster& cluster, int earlier) const;
    /// With its hooks. It does nothing if there is no such release.
    void uninstall(const Cluster& cluster) const;

    /// The objects in what Helm prints. One that names no namespace gets this one's.
    [[nodiscard]] Json objects_in(const std::string& text) const;
};

}  // namespace kci
