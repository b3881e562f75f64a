#pragma once

#include "lifecycle/driver_entry.hpp"

namespace kci {

AddonSupplier supplier_for(const Request& request);

/// All that a new cluster is made from. It is gathered first, so that what can fail without a VM fails before one.
class Supplies {
  public:
    /// It stops early if it finds the request outdated.
    Supplies(const Request& request, const ClusterLocation& location);

    /// They are not fetched for as long as a warm entry has them.
    const std::vector<SuppliedAddon>& addons();

    NodeImage image;
    std::optional<DriverPackage> own_driver;
    std::optional<WarmEntry> bare_entry;         // none where the request rules warm starts out
    std::optional<WarmEntry> entry_with_addons;  // nor without add-ons
    std::optional<DriverEntry> entry_with_driver;

  private:
    const Request& request_;
    std::optional<std::vector<SuppliedAddon>> addons_;
};

}  // namespace kci
