#pragma once

#include "base/files.hpp"
#include "documents/embedded.hpp"
#include "settings/settings.hpp"

namespace kci {

inline constexpr std::uint64_t max_user_file_size = 256 * KiB, max_user_folder_size = 64 * MiB;
inline constexpr std::size_t max_user_files = 256, max_user_folder_depth = 12;

/// The files in a folder of the user's, less hidden ones and editors' backups.
FileTree read_folder(const fs::path& root, std::uint64_t largest_file);
/// The same for the folder that a setting names. Empty if it is unset.
FileTree read_user_folder(const Settings& settings, TextSetting id);

}  // namespace kci
