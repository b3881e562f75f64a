#pragma once

#include <functional>

#include "base/files.hpp"

namespace kci {

/// Reads QEMU's migration stream to its end. The pages of each RAM block for which `file_for` names a file go there,
/// each at its own offset. What remains is returned: a small stream that QEMU loads once it has mapped those files.
///
/// QEMU can leave RAM out of a stream by itself only if the VM has a shared mapping, which a restored VM does not.
std::string split_memory(int stream, const std::function<fs::path(const std::string& block)>& file_for);

}  // namespace kci
