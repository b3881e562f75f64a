#pragma once

#include "base/files.hpp"
#include "plan/plan.hpp"

namespace kci {

void require_shareable(const fs::path& folder, const std::string& origin);

/// Those of the mounts and of the NFS export. As in kubevirtci, the latter need not exist.
void check_host_folders(const Settings& settings, Plan& plan);

}  // namespace kci
