#include "devices/kinds.hpp"

namespace kci {
namespace {

/// Each disk is a chain of named nodes: raw over file, with a fault filter between them while it is failed.
struct BlockNodes {
    BlockNodes(Monitor& monitor, const Device& device)
        : raw(device.name()),
          file(raw + "-file"),
          fault(raw + "-fault"),
          present(monitor.list("node-name", "query-named-block-nodes", {{"flat", true}})) {}

    [[nodiscard]] bool has(const std::string& node) const { return includes(present, node); }
    [[nodiscard]] Json raw_over(const std::string& below) const {
        return {{"driver", "raw"}, {"node-name", raw}, {"file", below}, {"discard", "unmap"}};
    }

    std::string raw, file, fault;
    Strings present;
};

void set_fault(Monitor& monitor, const BlockNodes& nodes, bool wanted) {
    const bool has_filter = nodes.has(nodes.fault);
    if (wanted && !has_filter) {
        Json rules;
        for (const char* event : {"read_aio", "write_aio"}) rules.push_back({{"event", event}, {"errno", EIO}});
        monitor.execute(
            "blockdev-add",
            {{"driver", "blkdebug"}, {"node-name", nodes.fault}, {"image", nodes.file}, {"inject-error", rules}});
    }
    if (wanted || has_filter)
        monitor.execute("blockdev-reopen",
                        {{"options", Json::array({nodes.raw_over(wanted ? nodes.fault : nodes.file)})}});
    if (!wanted && has_filter) monitor.execute("blockdev-del", {{"node-name", nodes.fault}});
}

/// Controllers with one namespace each. Without a topology, a node has ports for as many as it may get.
class NvmeControllers final : public DeviceKind, public HotPlug {
  public:
    using DeviceKind::DeviceKind;

    void plan(const Settings& settings, GuestSpec& guest) const override {
        if (guest.has_topology()) return;
        DeviceKind::plan(settings, guest);
        if (!settings.is_set("--nvme") && guest.device_api != DeviceApi::none) add_disks(default_disk_sizes, guest);
    }

    void add_to(QemuCommand& command, const Devices&) const override {
        if (command.has_topology()) return;
        for (Device disk{name}; disk.index < max_disks; ++disk.index)
            command.add_root_port(disk.port_name(), 8, disk.index);
    }

    [[nodiscard]] const HotPlug* hot_plug() const override { return this; }
    [[nodiscard]] std::string title() const override { return "NVMe"; }
    [[nodiscard]] std::string own_key() const override { return "size"; }
    [[nodiscard]] std::string fixed_class() const override { return "0108"; }
    [[nodiscard]] std::string first_driver(const Device&, const GuestSpec& guest) const override {
        return guest.binds_disks_to_vfio() ? "vfio-pci" : "";
    }

    [[nodiscard]] Json qemu_device(const Device& device, int) const override {
        return {{"driver", "nvme"}, {"serial", device.name()}, {"drive", device.name()}};
    }

    void set_backend(Monitor& monitor, const Device& device, const fs::path& file) const override {
        const BlockNodes nodes(monitor, device);
        if (!nodes.has(nodes.file)) {
            monitor.execute("blockdev-add",
                            {{"driver", "file"}, {"node-name", nodes.file}, {"filename", file}, {"discard", "unmap"}});
        }
        if (!nodes.has(nodes.raw)) monitor.execute("blockdev-add", nodes.raw_over(nodes.file));
        set_fault(monitor, nodes, device.failed);
    }

    void release_backend(Monitor& monitor, const Device& device) const override {
        const BlockNodes nodes(monitor, device);
        for (const auto& node : {nodes.raw, nodes.fault, nodes.file}) {
            if (nodes.has(node)) monitor.execute("blockdev-del", {{"node-name", node}});
        }
    }

    [[nodiscard]] std::string binding_gap(const NodeAccess& node, const Devices& devices,
                                          const GuestSpec& guest) const override {
        const bool vfio = guest.binds_disks_to_vfio();
        // With a model, its true ID is in the subsystem's place.
        const std::string listing =
            node.run(vfio ? "cd /sys/bus/pci/drivers/vfio-pci && for d in 0*; do read -r id <$d/device; read -r below "
                            "<$d/subsystem_device; [ $below = 0x1100 ] || id=$below; [ $id != 0x0010 ] || echo $d; done"
                          : "for d in /dev/nvme*n1; do [ ! -b $d ] || echo $d; done");
        const auto found = std::ssize(split(listing, '\n')),
                   wanted = std::count_if(devices.begin(), devices.end(),
                                          [&](const Device&device) { return vfio || !device.failed; });
        if (vfio ? found == wanted : found >= wanted) return {};
        return fmt::format("{} has {} of {} NVMe devices under {}", node.name, found, wanted,
                           vfio ? "vfio-pci" : "the nvme driver");
    }
};

}  // namespace

const DeviceKind* nvme_kind() {
    static const NvmeControllers kind("nvme", "--nvme");
    return &kind;
}

}  // namespace kci
