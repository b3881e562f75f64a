#pragma once

#include "guest/guest.hpp"
#include "model/runtime.hpp"

namespace kci {

/// Imports a plain tar archive into a node's runtime. `name` is for an archive that holds none, and
/// `title` is what messages call the archive. Returns the names of its images.
Strings load_image_archive(const Guest& guest, const ContainerRuntime& runtime, const fs::path& archive,
                           const std::string& name = {}, std::string title = {});

}  // namespace kci
