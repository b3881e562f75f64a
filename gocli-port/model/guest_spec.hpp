#pragma once

#include "model/addressing.hpp"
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

    bool operator==(const NodeRole&) const = default;
};

/// The Kubernetes of one node, with its gates and drop-ins.
struct NodeSetup {
    Provider provider;
    NodeRole role;
    std::string release;          // of its programs, or empty for those of the node image
    bool unfinished = false;      // an upgrade has begun to change it
    bool mixes_programs = false;  // so it may have some of another release

    [[nodiscard]] bool is_like(const NodeSetup& other) const {
        return provider.name == other.provider.name && role == other.role && unfinished == other.unfinished;
    }
};

/// Everything that shapes the guests, and nothing about one instance of them. It keys the warm cache.
struct GuestSpec {
    Provider provider;    // of the control plane
    std::string release;  // of its programs, or empty for those of the node image
    std::string runtime = default_runtime;
    Machine machine;
    std::vector<Board> boards;  // one for each node of a topology; nodes that are added later are like the last
    Offering offering;
    Devices devices;  // those that a new node gets
    int nodes = 1, control_planes = 1;
    bool single_stack = false;
    bool secondary_bridges = false;
    DeviceApi device_api = DeviceApi::none;
    bool builtin_driver = false;
    bool kernel_binding = false;  // disks and virtual functions stay on their kernel drivers
    bool keeps_vfio = false;      // DRA has been turned off, and pods may still hold the disks
    bool keeps_beta_dra = false;  // a kubelet or a client may still need resource.k8s.io/v1beta1
    NodeRole control_plane, worker;
    std::map<std::string, NodeSetup> own_setups;  // by name, of the nodes that differ from their role's
    Json cluster_configuration;                   // kubeadm's; image versions are still placeholders
    Json manifests;                               // likewise

    /// What a node is made as. From then on its record says what it is.
    [[nodiscard]] bool plans_control_plane(int node) const { return node <= control_planes; }
    [[nodiscard]] const NodeRole& usual_role(int node) const {
        return plans_control_plane(node) ? control_plane : worker;
    }
    [[nodiscard]] const NodeSetup* own_setup(int node) const {
        const auto found = own_setups.find(node_name(node));
        return found == own_setups.end() ? nullptr : &found->second;
    }
    [[nodiscard]] NodeSetup usual_setup(int node) const { return {provider, usual_role(node), release}; }
    [[nodiscard]] NodeSetup setup(int node) const { return own_setup(node) ? *own_setup(node) : usual_setup(node); }
    [[nodiscard]] const NodeRole& role(int node) const {
        return own_setup(node) ? own_setup(node)->role : usual_role(node);
    }
    [[nodiscard]] const Provider& provider_of(int node) const {
        return own_setup(node) ? own_setup(node)->provider : provider;
    }
    [[nodiscard]] bool is_unfinished(int node) const { return own_setup(node) && own_setup(node)->unfinished; }
    /// Where nodes and pods on the host's network find the API server.
    [[nodiscard]] std::string api_host() const { return control_planes > 1 ? shared_api_name : node_name(1); }
    [[nodiscard]] std::string api_address() const {
        const Family primary = cluster_families(single_stack).front();
        return control_planes > 1 ? shared_api_address(primary) : node_address(1, primary);
    }
    [[nodiscard]] bool has_topology() const { return !boards.empty(); }
    [[nodiscard]] bool binds_disks_to_vfio() const {
        return keeps_vfio || (device_api != DeviceApi::none && !kernel_binding);
    }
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
