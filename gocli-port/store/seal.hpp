#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

/// A folder's seal notes the size, the time and the digest of each file in it. A file with the same size and time is
/// taken to be whole without being read, so checking a folder that nothing has touched costs next to nothing.
namespace kci {

/// For a folder that is complete. Files in `except` may change.
void seal_folder(const fs::path& folder, const Strings& except = {});
/// Seals those of `names` that were just linked or copied from the sealed folder `from`.
void seal_copies(const fs::path& from, const fs::path& folder, const Strings& names);

bool is_sealed(const fs::path& folder);
/// For a folder that has come whole from elsewhere with its seal, and whose files now have other times.
void seal_again(const fs::path& folder);

/// What is wrong with the folder's files, if anything is. A folder without a seal is from an older kci: each of
/// `needed` must be there and not empty, and qemu-img must find its disks whole.
std::optional<std::string> damage_in(const fs::path& folder, const Strings& needed = {});

}  // namespace kci
