#pragma once

#include "base/files.hpp"

namespace kci {

/// Writes a copy of `initrd` that also has the files of `cpio`. The kernel unpacks one archive after another.
void extend_initrd(const fs::path& initrd, const fs::path& cpio, const fs::path& extended);

}  // namespace kci
