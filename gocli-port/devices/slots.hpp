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

/// Tells the node which of its hot-plugged `devices` is in which slot.
void write_slots(const Guest& guest, const Devices& devices, const PciLayout& layout);
/// QEMU then drops the devices at once. Asked through the slot's button, a guest first waits for five seconds.
void power_slots_off(const Guest& guest, const Devices& devices, const PciLayout& layout);
/// Names those that are not under this kernel driver. Empty if all are.
std::string driver_gap(const Guest& guest, const Devices& devices, const std::string& driver);
/// The pod, mount or process in the node that uses a hot-plugged device. Empty if none does.
std::string user_of(const Guest& guest, const Device& device, const PciLayout& layout);

}  // namespace kci
