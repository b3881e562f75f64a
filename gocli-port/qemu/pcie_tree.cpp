#include "qemu/pcie_tree.hpp"

#include "model/device.hpp"

namespace kci {
namespace {

constexpr int ports_per_slot = 8;
constexpr int first_numa_slot = 0x10, first_port_slot = 0x10;
constexpr std::array switch_slots{0x18, 0x19, 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x0f};
constexpr int first_switch_number = 150, first_port_number = 200, topology_chassis = 32;

/// Each expander is a root complex, and needs a range of bus numbers that is as long as its tree is large.
class PcieTree {
  public:
    PcieTree(QemuCommand& command, const Machine& machine) : command_(command), machine_(machine) {}

    void add() {
        for (int numa = 0; numa < machine_.numa_nodes; ++numa) {
            const std::string name = fmt::format("numa{}", numa);
            add_cpus_and_memory(numa);
            add_expander(name, numa, first_numa_slot + numa, 1 + ports_at({numa}) + ports_of_settings());
            add_ports({numa}, name, first_port_slot);
        }
        std::vector<Port> switches;
        for (const Port& port : machine_.ports) {
            if (port.switch_name.empty() || includes(switches, port)) continue;
            add_switch(port, static_cast<int>(switches.size()));
            switches.push_back(port);
        }
    }

  private:
    [[nodiscard]] int ports_at(const Port& place) const {
        return static_cast<int>(std::count(machine_.ports.begin(), machine_.ports.end(), place));
    }

    /// Secondary NICs, shared disks and a host's device are dealt to the NUMA nodes in turn.
    [[nodiscard]] int ports_of_settings() const { return 2 * (ports_per_slot / machine_.numa_nodes + 1) + 1; }

    void add_cpus_and_memory(int numa) {
        const int cpus = machine_.cpus / machine_.numa_nodes;
        command_.add_ram(fmt::format("memory{}", numa), machine_.memory / machine_.numa_nodes);
        command_.add("-numa", "node,nodeid={0},memdev=memory{0},cpus={1}-{2}", numa, numa * cpus,
                     (numa + 1) * cpus - 1);
    }

    void add_expander(const std::string& name, int numa, int slot, int buses) {
        // The first release fixed the numbers for a node without a topology.
        const int bus = machine_.ports.empty() ? 0x40 + numa * 0x18 : std::exchange(next_bus_, next_bus_ + buses);
        const PciPlace place = command_.place(name, {.slot = slot, .number = bus});
        command_.add("-device", "pxb-pcie,id={},numa_node={},bus_nr={},bus=pcie.0,addr={:x}", name, numa, place.number,
                     place.slot);
    }

    /// A root complex of its own gives the switch a `pcieRoot` that no other device has.
    void add_switch(const Port& place, int index) {
        const std::string name = fmt::format("switch{}", index);
        add_expander(name + "-root", place.numa, switch_slots.at(index), 3 + ports_at(place));
        add_port(name + "-port", {0, 0, first_switch_number + index, name + "-root"}, ",hotplug=off");
        command_.add("-device", "x3130-upstream,id={0},bus={0}-port", name);
        add_ports(place, name, 0);
    }

    /// A switch gets root ports too. QEMU's downstream ports lack ACS, so a card and all of its functions would
    /// share one IOMMU group.
    void add_ports(const Port& place, const std::string& bus, int first_slot) {
        for (int port = 0, count = 0; port < std::ssize(machine_.ports); ++port) {
            if (machine_.ports[port] != place) continue;
            add_port(Device{.port = port}.port_name(),
                     {first_slot + count / ports_per_slot, count % ports_per_slot, first_port_number + port, bus}, "");
            ++count;
        }
    }

    void add_port(const std::string& name, const PciPlace& usual, std::string_view more) {
        const PciPlace port = command_.place(name, usual);
        command_.add("-device",
                     "pcie-root-port,id={},bus={},addr={:x}.{},multifunction=on,chassis={},slot={},io-reserve=0{}",
                     name, port.bus, port.slot, port.function, topology_chassis, port.number, more);
    }

    QemuCommand& command_;
    const Machine& machine_;
    int next_bus_ = 0x20;
};

}  // namespace

void add_numa_nodes(QemuCommand& command, const Machine& machine) {
    if (machine.has_numa_nodes()) PcieTree(command, machine).add();
}

}  // namespace kci
