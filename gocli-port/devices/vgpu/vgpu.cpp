#include "devices/topology_kind.hpp"

namespace kci {
namespace {

/// QEMU's PCI test device, which the module in templates/vgpu makes a parent of mediated devices.
class VgpuParents final : public TopologyKind {
  public:
    using TopologyKind::TopologyKind;

    [[nodiscard]] bool parts_share_room() const override { return true; }
    [[nodiscard]] std::string title() const override { return "vGPU"; }
    [[nodiscard]] Json qemu_device(const Device&, int) const override { return {{"driver", "pci-testdev"}}; }

    void equip(Machine& machine) const override {
        machine.kernel = Kernel::generic;
        machine.vgpu_module = true;
    }

    [[nodiscard]] Strings parts(const Device& device, const Offering& offering) const override {
        return device.has_own_types() ? Strings() : vgpu_names(device.name(), offering);
    }

    [[nodiscard]] std::string first_driver(const Device& device, const GuestSpec&) const override {
        return device.has_own_types() ? device.model.value().driver : "mbochs";
    }

    [[nodiscard]] std::string binding_gap(const NodeAccess& node, const Devices& devices,
                                          const GuestSpec&) const override {
        return driver_gap(node, devices, "mbochs");
    }
};

}  // namespace

const DeviceKind* vgpu_kind() {
    static const VgpuParents kind("vgpu");
    return &kind;
}

}  // namespace kci
