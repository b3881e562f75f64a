#pragma once

#include "vfio/slotted_profile.hpp"

namespace kci::driver {

/// Mediated devices. What is offered is the room for one, and the device itself exists only while it is claimed.
class VgpuProfile final : public SlottedProfile {
  public:
    explicit VgpuProfile(const Config& config)
        : SlottedProfile(config, "vgpu", "VgpuConfig", "MDEV_PCI_RESOURCE_DEVICES_KUBEVIRT_IO_VGPU"),
          node_name_(config.node_name) {}

    std::vector<Location> discover() override;
    Device describe(const Location& location, const Json& identity, const Config& config) const override;
    bool in_use(const Device& device) override;
    void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const override;

    void provide(const Device& device, const ClaimedDevice& claimed) override;
    void provide_unclaimed(const Device& device) override { provide(device, {device.name}); }
    void reclaim(const Devices& devices, const std::vector<ClaimedDevice>& held) override;
    Device as_provided(Device device, const ClaimedDevice& claimed) const override;

  private:
    std::string uuid_of(const ClaimedDevice& claimed) const;
    fs::path instance(const std::string& uuid) const { return paths_.root / "sys/bus/mdev/devices" / uuid; }
    bool is_open(const std::string& uuid) const;

    const std::string node_name_;
};

}  // namespace kci::driver
