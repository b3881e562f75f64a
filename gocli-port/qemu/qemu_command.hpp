#pragma once

#include <fmt/format.h>

#include <functional>

#include "base/files.hpp"
#include "model/host_facts.hpp"

/// QEMU runs in the cluster's folder, and every path here is relative to it. So no user's text reaches an option
/// list, and socket paths stay short however deep the folder is.
namespace kci {

struct NodeLaunch {
    int node = 1;
    std::string cluster_name;
    std::string initrd = "image/initrd";
    bool restoring = false;  // waits for saved memory
    bool serves_display = false;
    bool mapped = false;          // its RAM is a private mapping of the `ram_file`s in its folder
    std::string added_key;        // the public SSH key that this boot is to let in
    std::string image = "image";  // as `NodeRecord` has it
};

/// Whether a RAM block of QEMU's is the guest's main memory, or a NUMA node's part of that.
inline bool is_guest_ram(const std::string& block) { return block == "pc.ram" || block.starts_with("memory"); }
inline std::string ram_file(const std::string& block) { return block + ".map"; }

/// The arguments of a node's QEMU, as they are put together. The board has the slots 1 to 7, 9 and 0xf to 0x1e.
class QemuCommand {
  public:
    QemuCommand(const Machine& machine, PciLayout& layout, NodeLaunch launch)
        : machine_(machine), layout_(layout), launch_(std::move(launch)) {}

    /// The VM starts paused, so that ports and hot-plugged devices can be added first.
    Strings build(const std::function<void()>& add_devices);

    template <typename... Args>
    void add(const char* option, fmt::format_string<Args...> value, Args&&... args) {
        append(words_, {option, fmt::format(value, std::forward<Args>(args)...)});
    }
    /// The place that the layout has for `name`. If it has none yet, it gets `usual`.
    PciPlace place(const std::string& name, const PciPlace& usual);
    /// A root port gives its device an IOMMU group of its own. A slot's ports are dealt to the NUMA nodes in turn.
    void add_root_port(const std::string& name, int slot, int index);
    void add_ram(const std::string& block, std::uint64_t bytes);
    void add_raw_disk(const std::string& name, const fs::path& file, std::string_view more = "");
    [[nodiscard]] int node() const { return launch_.node; }
    [[nodiscard]] bool has_topology() const { return !machine_.ports.empty(); }

  private:
    int slot_of(const std::string& name, int usual) { return place(name, {usual}).slot; }
    void add_board();
    void add_boot();
    void add_network();

    const Machine& machine_;
    PciLayout& layout_;
    NodeLaunch launch_;
    Strings words_;
};

Strings hub_arguments(const std::string& cluster_name);
/// The guest that makes a provider layer. It runs in that layer's folder, has no network, and ends by itself.
Strings provisioning_arguments(const HostFacts& host, const Strings& disks);

std::string hub_socket(int node, int segment);

}  // namespace kci
