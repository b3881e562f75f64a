#pragma once

#include "vfio/slotted_profile.hpp"

namespace kci::driver {

/// The virtual functions of QEMU's `igb` cards. A free one is under vfio-pci, and has its card's address and no VLAN.
class NicProfile final : public SlottedProfile {
  public:
    explicit NicProfile(const Config& config)
        : SlottedProfile(config, "nic", "NicConfig",
                         config.offering.has(DeviceLane::sriov) ? "PCIDEVICE_KUBEVIRT_IO_SRIOV_NET"
                                                                : "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NIC") {}

    std::vector<Location> discover() override;
    Device describe(const Location& location, const Json& identity, const Config& config) const override;
    void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const override;
    Json container_edits(const Device& device, const ClaimedDevice* claimed) const override;

    void provide(const Device& device, const ClaimedDevice& claimed) override;
    void provide_unclaimed(const Device& device) override;
    void reclaim(const Devices& devices, const std::vector<ClaimedDevice>& held) override;
    Json network_data(const Device& device, const ClaimedDevice& claimed) const override;

  private:
    void bind(const Device& device, const std::string& kernel_driver) const;

    /// By plug ID: the MAC address and VLAN that this process last set.
    std::map<std::uint64_t, std::pair<std::string, int>> configured_;
};

}  // namespace kci::driver
