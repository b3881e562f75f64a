#pragma once

#include "model/device.hpp"
#include "model/machine.hpp"
#include "model/provider.hpp"
#include "model/runtime.hpp"

namespace kci {

inline const std::string dra_gate = "DynamicResourceAllocation";
inline const Strings gate_components{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"};

inline constexpr int first_minor_with_image_volumes = 35;

using Gates = std::map<std::string, bool>;

/// What the features ask of one kind of node.
struct NodeRole {
    FileTree files;  // by absolute path; those that start with #! are executable
    std::map<std::string, std::string> kubelet_flags;
    std::map<std::string, Gates> gates;  // by component: what it must report once it runs
};

/// Everything that shapes the guests, and nothing about one instance of them. It keys the warm cache.
struct GuestSpec {
    Provider provider;
    std::string runtime = default_runtime;
    Machine machine;
    std::vector<Board> boards;  // one for each node of a topology; nodes that are added later are like the last
    Offering offering;
    Devices devices;  // those that a new node gets
    int nodes = 1;
    bool single_stack = false;
    bool secondary_bridges = false;
    DeviceApi device_api = DeviceApi::none;
    bool builtin_driver = false;
    bool kernel_binding = false;  // disks and virtual functions stay on their kernel drivers
    NodeRole control_plane, worker;
    Json cluster_configuration;  // kubeadm's; image versions are still placeholders
    Json manifests;              // likewise

    /// What a node is made as. From then on its record says what it is.
    [[nodiscard]] static bool plans_control_plane(int node) { return node == 1; }
    [[nodiscard]] const NodeRole& role(int node) const { return plans_control_plane(node) ? control_plane : worker; }
    [[nodiscard]] bool has_topology() const { return !boards.empty(); }
    [[nodiscard]] bool binds_disks_to_vfio() const { return device_api != DeviceApi::none && !kernel_binding; }
    /// The node of the plan that this one is, or is like.
    [[nodiscard]] int model_of(int node) const { return has_topology() ? std::min(node, nodes) : node; }

    [[nodiscard]] Machine machine_of(int node) const {
        if (!has_topology()) return machine;
        const Board& board = boards.at(model_of(node) - 1);
        Machine own = machine;
        std::tie(own.cpus, own.memory, own.numa_nodes, own.ports) =
            std::tie(board.cpus, board.memory, board.numa_nodes, board.ports);
        return own;
    }
    /// The CPUs or the memory of all planned nodes.
    template <typename Amount>
    [[nodiscard]] Amount total(Amount Machine::*member) const {
        Amount sum = 0;
        for (int node = 1; node <= nodes; ++node) sum += machine_of(node).*member;
        return sum;
    }
};

}  // namespace kci
