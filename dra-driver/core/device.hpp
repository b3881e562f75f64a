#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "core/location.hpp"

namespace kci::driver {

/// An identified device of any kind.
struct Device {
    /// Its name everywhere, because addresses and groups can change. It starts with its kind and a hyphen.
    std::string name;
    /// The name of the device that this one is a part of, such as the card of a virtual function. Often empty.
    std::string parent;
    /// Its place among the devices of its kind.
    int index = 0;
    /// What users can select it by: name to {type: value}, as in a ResourceSlice from 1.31.
    Json attributes;
    std::map<std::string, std::uint64_t> capacity;
    /// Attributes that take the place of the true ones, in the slice alone.
    Json aliases;
    /// If its capacity comes out of its parent's, all that the parent has.
    std::map<std::string, std::uint64_t> parent_capacity;
    /// If claims can share its one capacity, the amounts that each may take.
    std::vector<std::uint64_t> share_sizes;
    /// Whether the scheduler should wait, where it can, until the node has confirmed the device.
    bool attaches = false;
    /// What the device plugin API calls it. Empty stands for its name.
    std::string plugin_id;

    // The inventory fills in the rest.
    std::string kind;
    std::string driver;
    std::string uuid;
    Location location;
    bool healthy = true;
    /// In RFC 3339. Empty if it is healthy, or only withdrawn.
    std::string broken_since;

    /// Empty for a device that has no PCI address of its own.
    std::string pci_address() const { return text_at(attributes, "/pciAddress/string"); }
    bool operator==(const Device&) const = default;
};

using Devices = std::vector<Device>;

/// Null if there is none.
const Device* find_device(const Devices& devices, const std::string& name);

Devices healthy_only(Devices devices);
Devices of_kind(Devices devices, const std::string& kind);

std::string device_uuid(const std::string& node_name, const std::string& name);
/// Whether it has their form, which random and time-based UUIDs have not.
bool is_device_uuid(const std::string& uuid);

/// A Kubernetes quantity, in the canonical form in which the apiserver hands it back.
std::string quantity(std::uint64_t amount);

}  // namespace kci::driver
