#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace kci {

/// An OCI archive of this host's own kci, QEMU, shell tools and `more_programs`, with their libraries. A warm entry
/// suits only the QEMU and the driver that saved it, so the pods can use those that this host pushes.
void write_runner_image(const fs::path& file, const std::string& name, const std::string& qemu,
                        const Strings& more_programs);

}  // namespace kci
