#include "devices/kind.hpp"

namespace kci {
namespace {

/// The virtio disks that add-ons require. The plan adds them, since no setting lists them.
class AddonDisks final : public DeviceKind {
  public:
    using DeviceKind::DeviceKind;

    void plan(const Settings&, GuestSpec&) const override {}

    void add_to(QemuCommand& command, const Devices& devices) const override {
        for (const auto& device : devices) {
            const PciPlace place = command.place(device.name(), {0xe, device.index});
            command.add_raw_disk(device.name(), disk(command.node(), device));
            command.add("-device", "virtio-blk-pci,drive={0},serial={0},bus=pcie.0,addr={1:x}.{2},multifunction=on",
                        device.name(), place.slot, place.function);
        }
    }
};

}  // namespace

const DeviceKind* addon_kind() {
    static const AddonDisks kind(addon_disk_kind, "KUBEVIRTCI_ADDONS");
    return &kind;
}

}  // namespace kci
