#pragma once
// Finds the PCI functions that this process can reach through VFIO.

#include <filesystem>
#include <optional>
#include <vector>

#include "core/location.hpp"

namespace kci::vfio {

/// As sysfs spells them, such as 0x1b36.
struct PciId {
    const char* vendor;
    const char* device;
};

/// The functions with this ID that are bound to vfio-pci and whose group is in `root`/dev/vfio, by address.
std::vector<Location> discover(PciId id, const std::filesystem::path& root = "/");
/// Likewise, the mediated devices.
std::vector<Location> discover_mediated();

// A device can be unplugged at any point of a scan, so each of these takes a missing file for an empty one.

/// `device` is a link to a device's folder in sysfs, from anywhere above its root complex.
std::optional<Location> locate(const std::filesystem::path& device);
/// A device with a model has its true IDs in the subsystem's place.
bool has_id(const std::filesystem::path& device, PciId id);
bool is_under_vfio(const std::filesystem::path& device, PciId id);
std::string first_word(const std::filesystem::path& file);
/// The last part of a link's target.
std::string link_name(const std::filesystem::path& link);
std::vector<std::filesystem::path> entries(const std::filesystem::path& folder);

}  // namespace kci::vfio
