#pragma once

#include "vfio/slotted_profile.hpp"

namespace kci::driver {

/// QEMU's `edu` devices under vfio-pci.
class GpuProfile final : public SlottedProfile {
  public:
    explicit GpuProfile(const Config& config)
        : SlottedProfile(config, "gpu", "GpuConfig", "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_GPU") {}

    std::vector<Location> discover() override;
    Device describe(const Location& location, const Json& identity, const Config& config) const override;
    void scrub(const Device& device) override;
    void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const override;
};

}  // namespace kci::driver
