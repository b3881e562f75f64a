#include "devices/topology_kind.hpp"

namespace kci {
namespace {

/// QEMU's `edu`, which has a BAR, a DMA engine and MSI.
class Gpus final : public TopologyKind {
  public:
    using TopologyKind::TopologyKind;

    [[nodiscard]] std::string node_label(const Offering& offering) const override {
        return offering.has(DeviceLane::fake_vfio) ? "fake-vfio-capable" : "";
    }
    [[nodiscard]] std::string title() const override { return "GPU"; }
    [[nodiscard]] bool fits_any_node() const override { return true; }
    [[nodiscard]] Json qemu_device(const Device&, int) const override { return {{"driver", "edu"}}; }

    [[nodiscard]] std::string first_driver(const Device& device, const GuestSpec& guest) const override {
        const std::string& vendors = device.model.value().driver;
        return vendors.empty() || guest.builtin_driver ? "vfio-pci" : vendors;
    }

    /// With a mask of 0, each DMA goes to an address that the IOMMU refuses.
    void set_state(Monitor& monitor, const Device& device) const override {
        const std::uint64_t mask = device.failed ? 0 : ~std::uint64_t{0};
        monitor.execute("qom-set",
                        {{"path", "/machine/peripheral/" + device.name()}, {"property", "dma_mask"}, {"value", mask}});
    }

    [[nodiscard]] std::string binding_gap(const NodeAccess& node, const Devices& devices,
                                          const GuestSpec&) const override {
        return driver_gap(node, devices, "vfio-pci");
    }
};

}  // namespace

const DeviceKind* gpu_kind() {
    static const Gpus kind("gpu");
    return &kind;
}

}  // namespace kci
