#pragma once

#include "model/guest_spec.hpp"
#include "qemu/monitor.hpp"
#include "qemu/qemu_command.hpp"
#include "settings/settings.hpp"

namespace kci {

/// All that a kind needs of a running node.
struct NodeAccess {
    std::string name;
    std::function<std::string(const std::string& command)> run;  // returns what it printed
};

/// What a kind does whose devices come and go while the node runs. Such devices are the ones that pods claim, and
/// they are unplugged while the node's memory is saved. QEMU knows each by its name.
class HotPlug {
  public:
    virtual ~HotPlug() = default;

    /// As in "NVMe devices".
    [[nodiscard]] virtual std::string title() const = 0;
    /// The key that only this kind has in a topology file, if there is one.
    [[nodiscard]] virtual std::string own_key() const { return {}; }
    /// Whether a node takes such a device without `equip`.
    [[nodiscard]] virtual bool fits_any_node() const { return false; }
    /// Gives the nodes what they need for such devices.
    virtual void equip(Machine&) const {}
    /// The names under which our driver offers it.
    [[nodiscard]] virtual Strings parts(const Device& device, const Offering&) const { return {device.name()}; }

    /// Whether it still works with other IDs.
    [[nodiscard]] virtual bool takes_models() const { return true; }
    /// The PCI class that it must keep, if any.
    [[nodiscard]] virtual std::string fixed_class() const { return {}; }
    /// The kernel driver that takes a device with a model. Empty leaves that to the kernel.
    [[nodiscard]] virtual std::string first_driver(const Device&, const GuestSpec&) const { return {}; }

    /// Whether a part that nobody holds may still lack room, because its siblings have used up the device.
    [[nodiscard]] virtual bool parts_share_room() const { return false; }
    /// The label of the nodes that have such a device, if the cluster's lanes ask for one.
    [[nodiscard]] virtual std::string node_label(const Offering&) const { return {}; }

    /// What `device_add` takes, less the name and the port.
    [[nodiscard]] virtual Json qemu_device(const Device& device, int node) const = 0;
    /// Gives QEMU what stands behind the device, unless it has that. This or `set_state` makes it fail or work.
    virtual void set_backend(Monitor&, const Device&, const fs::path& /*disk*/) const {}
    /// Follows `device_add`.
    virtual void set_state(Monitor&, const Device&) const {}
    virtual void release_backend(Monitor&, const Device&) const {}
    /// Which of a node's devices of this kind are not yet set up in its kernel. Empty if all are.
    [[nodiscard]] virtual std::string binding_gap(const NodeAccess& node, const Devices& devices,
                                                  const GuestSpec& guest) const = 0;
};

/// One kind of device. The defaults suit disks that are there from boot, one file for each node.
class DeviceKind {
  public:
    /// `asked_by` is the setting that asks for its devices.
    DeviceKind(std::string kind, std::string asked_by) : name(std::move(kind)), setting(std::move(asked_by)) {}
    virtual ~DeviceKind() = default;

    const std::string name, setting;

    /// Adds to `guest` the devices that the settings ask for, and changes the board as they need.
    virtual void plan(const Settings& settings, GuestSpec& guest) const;
    /// Adds a node's devices of this kind, which may be none, or else the ports for them.
    virtual void add_to(QemuCommand& command, const Devices& devices) const = 0;
    /// Its file, relative to the cluster's folder. Empty if it has none.
    [[nodiscard]] virtual fs::path disk(int node, const Device& device) const;
    /// What this host lacks for the device, with the remedy. Empty if nothing.
    [[nodiscard]] virtual std::string host_obstacle(const Device&, const Machine&) const { return {}; }
    /// Whether a node's memory can be saved while it has such a device, if need be by unplugging it.
    [[nodiscard]] virtual bool savable() const { return true; }
    [[nodiscard]] virtual const HotPlug* hot_plug() const { return nullptr; }

  protected:
    void add_disks(const std::vector<std::uint64_t>& sizes, GuestSpec& guest) const;
};

}  // namespace kci
