#pragma once

#include <functional>

#include "base/files.hpp"
#include "model/host_facts.hpp"

namespace kci {

/// Boots the cloud kernel of a layer that is being built, until its guest has done its work on provider.qcow2 and
/// on the other `disks`. `make_root_disk` writes that file, anew for each try.
void run_build_guest(const fs::path& folder, const HostFacts& host, const Strings& disks,
                     const std::function<void()>& make_root_disk);

}  // namespace kci
