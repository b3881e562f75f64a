#pragma once

#include "model/device.hpp"
#include "model/machine.hpp"
#include "model/provider.hpp"
#include "plan/models.hpp"
#include "settings/settings.hpp"

namespace kci {

inline constexpr int max_devices = 64, max_switches = 8;  // on each node
inline constexpr int max_attributes = 12;
inline constexpr std::uint64_t usual_disk_bytes = GiB;
inline constexpr int usual_functions = 2;

/// A device that has no index and no port yet, and where it is to sit.
struct DeviceWish {
    Device device;
    Port place;
};

/// What is unset follows the settings.
struct NodeWish {
    std::string where;  // for messages
    std::optional<int> cpus, numa_nodes;
    std::optional<std::uint64_t> memory;
    std::vector<DeviceWish> devices;
    Labels labels;
    std::string provider;             // of its kubelet
    std::optional<Provider> kubelet;  // the same, once it has been found
};

/// The hardware that a user has asked for. It has no nodes if the settings alone describe it.
struct Topology {
    std::vector<NodeWish> nodes;
    Strings kinds;                                   // all that it names, even with a count of 0
    bool has_models = false, has_own_types = false;  // likewise
    Strings model_files;                             // the user's own
    std::string where;
    std::string digest;  // the same however the file was typed
};

/// `numa_nodes` is for the nodes that do not say.
Topology read_topology(std::string_view text, const std::string& origin, int numa_nodes = 1,
                       const ModelFinder& find_model = built_in_model);
/// Gives the nodes what its kinds and its models need.
void equip_for(const Topology& topology, Machine& machine);
Strings preset_names();

int asked_control_planes(const Settings& settings);
/// For a cluster without a topology of the user's.
int asked_nodes(const Settings& settings);
/// What KUBEVIRT_WITH_SRIOV and KUBEVIRT_USE_FAKE_VFIO give the workers.
Topology lane_topology(const Settings& settings);

}  // namespace kci
