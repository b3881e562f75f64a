#pragma once

#include <map>

#include "base/files.hpp"

/// A folder as an OCI manifest with its blobs, laid out as skopeo's `dir:` transport has them.
namespace kci {

inline const std::string packed_manifest = "manifest.json";

/// Replaces what `packed` held, by writing the manifest last. `notes` become its annotations.
void pack_folder(const fs::path& source, const fs::path& packed, const std::map<std::string, std::string>& notes);
/// A blob whose digest is wrong is `Damaged`.
void unpack_folder(const fs::path& packed, const fs::path& target);
bool has_whole_blobs(const fs::path& packed);

std::string read_packed_manifest(const fs::path& packed);
std::map<std::string, std::string> packed_notes(const std::string& manifest);

}  // namespace kci
