#pragma once

#include "cluster/cluster.hpp"
#include "model/driver_source.hpp"

namespace kci {

/// Refuses, with the way to get it, if `helm` is not on PATH.
void require_helm(const std::string& chart);

struct HelmRelease {
    std::string name, space;
    bool operator==(const HelmRelease&) const = default;

    /// The revision that is deployed, or 0.
    [[nodiscard]] int revision(const Cluster& cluster) const;
    /// Makes that revision the deployed one. For 0 it uninstalls the release.
    void return_to(const Cluster& cluster, int earlier) const;
};

/// A driver's chart, which the user's own `helm` renders and installs.
class DriverChart {
  public:
    /// `place` is its folder or its archive. Without one, it is pulled.
    DriverChart(DriverSource source, const fs::path& place);

    [[nodiscard]] const HelmRelease& release() const { return release_; }
    [[nodiscard]] Json render(const Provider& provider) const;
    void install(const Cluster& cluster) const;

  private:
    [[nodiscard]] Strings arguments() const;
    [[nodiscard]] std::string ask_helm(Strings words, const std::string& trouble) const;
    const fs::path& scratch();

    DriverSource source_;
    std::shared_ptr<StagedDirectory> scratch_, values_;
    Strings set_flags_;
    fs::path chart_;
    HelmRelease release_;
};

}  // namespace kci
