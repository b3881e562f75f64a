#pragma once

#include "base/files.hpp"
#include "plan/plan.hpp"

namespace kci {

void require_shareable(const fs::path& folder, const std::string& origin);

/// Of the plan's mounts. As in kubevirtci, the folder for the NFS export need not exist yet.
void check_host_folders(const Settings& settings, Plan& plan);

}  // namespace kci
