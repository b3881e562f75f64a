#pragma once

#include "cluster/cluster.hpp"
#include "supply/package.hpp"

/// The one way in which add-ons, users' drivers and our own get into a cluster.
namespace kci {

/// Namespaces and definitions first, so that the order of files does not matter.
Json in_applying_order(Json objects);

class Rollout {
  public:
    /// With a `manager` of its own, a package can set single fields of another's object.
    explicit Rollout(const Package& package, std::string manager = KubeApi::own_manager);

    Strings namespaces;                      // that are made unless they exist, beside those of the charts
    Json also_awaited = Json::array();       // beside the workloads, as `object_gap` takes them
    bool renews_pods = false;                // for a new build that has kept its image's name
    Json namespace_labels = Json::object();  // for those that nothing in the package defines
    std::function<void(const Json&)> before_applying;

    /// Installs what is left to install.
    void put(const Cluster& cluster);
    /// Does what can be done now, and returns what is still missing.
    std::string advance(const Cluster& cluster);
    /// Both, until nothing is missing.
    void finish(const Cluster& cluster, const std::string& what);

    /// The kinds and names of what it has installed so far, less the charts' hooks.
    [[nodiscard]] const Json& installed() const { return installed_; }
    [[nodiscard]] Json awaited() const;

  private:
    void make_namespaces(const Cluster& cluster) const;
    /// The pods that an operator makes are in no manifest.
    [[nodiscard]] std::string other_pods(const Cluster& cluster) const;

    std::vector<Chart> charts_;
    std::string manager_;
    Json objects_, installed_ = Json::array();
    std::size_t put_ = 0, seen_ready_ = 0;
    bool has_namespaces_ = false;
};

}  // namespace kci
