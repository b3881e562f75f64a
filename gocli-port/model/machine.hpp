#pragma once

#include <map>

#include <array>
#include <map>
#include <numeric>

#include "base/names.hpp"
#include "base/text.hpp"

namespace kci {

enum class Accel { tcg, kvm };
constexpr auto names_of(Accel) { return std::array{"tcg", "kvm"}; }

/// Debian's cloud kernel boots faster, and has no USB or display drivers.
enum class Kernel { cloud, generic };
constexpr auto names_of(Kernel) { return std::array{"cloud", "generic"}; }

/// Where a topology has room for one hot-plugged device.
struct Port {
    int numa = 0;
    std::string switch_name;  // empty for a port of the NUMA node's own

    bool operator==(const Port&) const = default;
};

/// What differs between the nodes of a topology.
struct Board {
    int cpus = 0;
    std::uint64_t memory = 0;
    int numa_nodes = 1;
    std::vector<Port> ports;
    std::map<std::string, std::string> labels;
};

/// A node without its devices.
struct Machine {
    Accel accel = Accel::tcg;
    std::string type;  // versioned, so that saved memory loads again
    std::string cpu_model;
    bool cpu_is_chosen = false;  // by the user, so that it stays on another host
    int cpus = 0;
    std::uint64_t memory = 0;
    int numa_nodes = 1;
    int secondary_nics = 0;
    int iommu_address_bits = 0;  // 0 leaves it to QEMU
    bool nested = false;         // whether the nodes must have /dev/kvm
    bool avoids_mmio = false;    // see `can_avoid_mmio`
    bool offline = false;
    bool display = false;
    Kernel kernel = Kernel::cloud;
    Strings kernel_arguments;
    Strings qemu_arguments;
    bool card_network = false;  // whether SR-IOV cards have a segment of the hub
    bool vgpu_module = false;
    bool identity_module = false;  // which lets devices have models
    bool vgpu_models = false;      // whether a model may bring its own types
    bool ac97 = false;             // a sound card that some builds of QEMU lack
    std::vector<Port> ports;       // a topology's, which `GuestSpec::machine_of` fills in

    /// Only with a NUMA node does the guest show a device of a topology as being on node 0.
    [[nodiscard]] bool has_numa_nodes() const { return numa_nodes > 1 || !ports.empty(); }
    /// A named model has no virtualisation unless it is given the flag.
    [[nodiscard]] bool hides_kvm() const {
        return cpu_is_chosen && !contains(cpu_model, "+vmx") && !contains(cpu_model, "+svm");
    }
    /// Whether the guest sees the same CPU on every host.
    [[nodiscard]] bool has_named_cpu() const { return cpu_model != "host" && !cpu_model.starts_with("host,"); }
    /// Those of the hub that the node is on. Segment 0 is eth0, and segment N is ethN.
    [[nodiscard]] std::vector<int> segments() const {
        std::vector<int> numbers(secondary_nics + 1);
        std::iota(numbers.begin(), numbers.end(), 0);
        if (card_network) numbers.push_back(card_segment);
        return numbers;
    }
    static constexpr int card_segment = 9;
};

struct PciPlace {
    int slot = 0, function = 0;
    int number = 0;  // a port's entry in /sys/bus/pci/slots, or an expander's bus
    std::string bus = "pcie.0";
};

/// Where each PCI device and port of a node is, by name. A place is chosen once and stored, so that saved memory
/// fits and a device keeps its address whichever kci starts the node.
using PciLayout = std::map<std::string, PciPlace>;

}  // namespace kci
