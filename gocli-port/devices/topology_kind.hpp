#pragma once

#include "devices/kind.hpp"

/// Devices without a serial, which a node knows by the PCIe slot that they are in.
namespace kci {

/// A kind that only a topology asks for.
class TopologyKind : public DeviceKind, public HotPlug {
  public:
    explicit TopologyKind(std::string kind) : DeviceKind(std::move(kind), "KUBEVIRTCI_TOPOLOGY") {}

    void plan(const Settings&, GuestSpec&) const final {}
    void add_to(QemuCommand&, const Devices&) const final {}
    [[nodiscard]] fs::path disk(int, const Device&) const final { return {}; }
    [[nodiscard]] const HotPlug* hot_plug() const final { return this; }
};

/// Names those that are not under this kernel driver. Empty if all are.
std::string driver_gap(const NodeAccess& node, const Devices& devices, const std::string& driver);

}  // namespace kci
