#pragma once

#include <cstdint>
#include <string>

namespace kci {

/// What the kernel tells about a device without anyone opening it.
struct Location {
    /// What VFIO knows the device by: a PCI address, or the UUID of a mediated device.
    std::string address;
    int iommu_group = 0;
    int numa_node = -1;
    std::string root_complex;
    /// Differs between two devices that were plugged in at one address, one after the other.
    std::uint64_t plug_id = 0;
    /// For a kind whose devices cannot be asked for it.
    std::string name;

    bool operator==(const Location&) const = default;
};

}  // namespace kci
