#pragma once

#include "install/replugged_driver.hpp"
#include "install/user_driver.hpp"
#include "lifecycle/warm_cache.hpp"

namespace kci {

/// The warm entry in which the user's driver runs. It holds what has changed since the entry below it, and a new
/// build of the driver takes its place.
class DriverEntry {
  public:
    /// Nothing for a driver that may depend on more than kci can compare.
    static std::optional<DriverEntry> of(const Request& request, const WarmEntry& below, const DriverPackage& package);

    /// As `WarmEntry::start`. False also if the driver or the entry below has changed.
    bool start(const Cluster& cluster, const std::function<void(const Cluster&)>& use);
    /// Takes a cluster that is ready but for the user's driver, whether it came from this entry or not.
    void finish(const Cluster& cluster, OnFailure on_failure);

  private:
    DriverEntry(const Request& request, const WarmEntry& below, const DriverPackage& package, std::string digest);

    /// Why the cluster must not be saved, or nothing.
    [[nodiscard]] std::string obstacle_to_saving(const Cluster& cluster, const BeforeDriver& before) const;
    /// Returns what has kept it from the cache, if anything. It fails only if the driver no longer serves.
    [[nodiscard]] std::string save(const Cluster& cluster) const;
    void write_entry(const Cluster& cluster, const fs::path& folder, SavedDriver& saved) const;

    const Request& request_;
    const WarmEntry& below_;
    const DriverPackage& package_;
    std::string digest_;
    WarmEntry entry_;
    std::optional<DriverState> restored_;  // if the cluster has started from this entry
};

}  // namespace kci
