#pragma once

#include "base/files.hpp"

/// Images as users have them. A source is an archive, `-` for standard input, or a name in the store of Docker or
/// Podman.
namespace kci {

inline const std::string standard_input = "-";

bool has_archive_suffix(const fs::path& file);
/// Refuses a source that is known to be wrong, without reading standard input or asking an engine.
void require_image_source(const std::string& source);
/// The source's own archive, or else `spare`, into which it is saved.
fs::path archive_of(const std::string& source, const fs::path& spare);

/// Changes whenever the source's images do. Nothing if that cannot be told without reading it for good.
std::optional<std::string> digest_of_source(const std::string& source);

/// The full name under which Podman keeps an image that it has built with this one.
std::string name_in_podman(const std::string& given);

}  // namespace kci
