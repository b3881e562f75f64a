#pragma once

#include <cstdint>
#include <vector>

#include "base/json.hpp"
#include "contract/hardware.hpp"
#include "model/device_model.hpp"

namespace kci {

/// A device of any kind. Its kind, in devices/, gives it its behaviour.
struct Device {
    std::string kind;
    int index = 0;             // among those of its kind on its node
    std::uint64_t bytes = 0;   // of a disk
    std::string host_address;  // of a device that the host passes through
    int only_node = 0;         // in a plan, 0 gives every node one
    bool failed = false;
    int port = -1;         // among the ports of a topology; without one, the index chooses a port of its kind
    int functions = 0;     // of an SR-IOV card
    Strings failed_parts;  // those that were failed alone
    std::optional<DeviceModel> model;
    Json attributes;  // that our driver publishes too, as a ResourceSlice has them

    [[nodiscard]] std::string name() const { return device_name(kind, index); }
    [[nodiscard]] std::string port_name() const {
        return port < 0 ? kind + "-port" + std::to_string(index) : "port" + std::to_string(port);
    }
    [[nodiscard]] bool has_failed(const std::string& part) const { return failed || includes(failed_parts, part); }
    /// Such a parent of vGPUs is left to other programs, such as KubeVirt.
    [[nodiscard]] bool has_own_types() const { return model && !model->vgpu_types.empty(); }
    bool operator==(const Device&) const = default;
};

/// The kind of the disks that add-ons require.
inline const std::string addon_disk_kind = "addon";

using Devices = std::vector<Device>;

inline Devices of_kind(Devices devices, const std::string& kind) {
    std::erase_if(devices, [&](const Device& device) { return device.kind != kind; });
    return devices;
}

}  // namespace kci
