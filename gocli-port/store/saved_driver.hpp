#pragma once

#include <optional>

#include "base/files.hpp"

namespace kci {

/// A user's driver as it was before its devices were unplugged. The texts are digests.
struct DriverState {
    std::string offer, containers;
    std::string numbers;  // which the kernel has given the devices
    bool follows_plugging = false;
};

/// The user's driver that a warm entry holds.
struct SavedDriver {
    std::string digest;                      // of its files and images
    std::string below;                       // identifies the entry that it was installed on
    std::optional<std::int64_t> good_until;  // if it has certificates
    DriverState state;
};

/// It follows the key. So an earlier kci does not take the entry for its own, and push the driver's secrets.
inline const std::string driver_entry_suffix = "-driver";

bool holds_own_driver(const fs::path& entry);
SavedDriver read_saved_driver(const fs::path& entry);
void write_saved_driver(const fs::path& entry, const SavedDriver& saved);

}  // namespace kci
