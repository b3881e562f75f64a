#include "devices/topology_kind.hpp"

namespace kci {
namespace {

std::string backend_of(const Device& card) { return card.name() + "-net"; }

/// QEMU's `igb`. A node's cards meet on a hub inside its QEMU, which has one link to the cluster's hub.
class SriovCards final : public TopologyKind {
  public:
    using TopologyKind::TopologyKind;

    [[nodiscard]] std::string node_label(const Offering& offering) const override {
        return offering.has(DeviceLane::sriov) ? "sriov_capable" : "";
    }
    [[nodiscard]] std::string title() const override { return "NIC"; }
    [[nodiscard]] bool takes_models() const override { return false; }
    [[nodiscard]] std::string own_key() const override { return "vfs"; }

    void equip(Machine& machine) const override {
        machine.kernel = Kernel::generic;
        machine.card_network = true;
    }

    /// The last byte of a function's address is its number, counted from 1.
    [[nodiscard]] Json qemu_device(const Device& device, int node) const override {
        return {{"driver", "igb"},
                {"netdev", backend_of(device)},
                {"mac", fmt::format("52:55:01:{:02x}:{:02x}:00", node, device.index)},
                {"romfile", ""}};
    }

    void set_backend(Monitor& monitor, const Device& device, const fs::path&) const override {
        monitor.add_netdev(backend_of(device), {{"type", "hubport"}, {"hubid", 0}});
    }

    void set_state(Monitor& monitor, const Device& device) const override {
        monitor.execute("set_link", {{"name", device.name()}, {"up", !device.failed}});
    }

    [[nodiscard]] Strings parts(const Device& device, const Offering&) const override {
        Strings names;
        for (int number = 0; number < device.functions; ++number)
            names.push_back(virtual_function_name(device.name(), number));
        return names;
    }

    [[nodiscard]] std::string binding_gap(const NodeAccess& node, const Devices& devices,
                                          const GuestSpec&) const override {
        const std::string gap = driver_gap(node, devices, "igb");
        return gap.empty() ? trim(node.run("kci-set-up-cards")) : gap;
    }
};

}  // namespace

const DeviceKind* nic_kind() {
    static const SriovCards kind("nic");
    return &kind;
}

}  // namespace kci
