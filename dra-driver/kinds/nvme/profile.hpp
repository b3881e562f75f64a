#pragma once

#include "core/profile.hpp"

namespace kci::driver {

/// QEMU's NVMe controllers under vfio-pci. Each is named by its serial, which kci sets to nvme-<index>.
class NvmeProfile : public DeviceProfile {
  public:
    NvmeProfile()
        : DeviceProfile(
              {"nvme", "NvmeConfig", "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NVME", Offering().resource_of("nvme")}) {}

    std::vector<Location> discover() override;
    Json identify(const Location& location) override;
    Device describe(const Location& location, const Json& identity, const Config& config) const override;
    bool in_use(const Device& device) override;
    void scrub(const Device& device) override;
    void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const override;
    Json container_edits(const Device& device, const ClaimedDevice* claimed) const override;
};

}  // namespace kci::driver
