#pragma once

#include "model/guest_spec.hpp"
#include "store/paths.hpp"
#include "supply/addon_supply.hpp"

namespace kci {

inline constexpr std::uint64_t max_addon_file_size = 16 * MiB;

/// The folders among these names and paths.
std::vector<AddonFolder> read_own_addons(const Strings& names_or_paths);

AddonSupplier addon_supplier(const Settings& settings, const Folders& folders, const GuestSpec& guest);

}  // namespace kci
