#pragma once

#include "base/files.hpp"
#include "base/secret.hpp"
#include "store/entry_kinds.hpp"

/// The kernel module for vGPUs. Only clusters with such devices build it.
namespace kci {

std::string vgpu_layer_key(const fs::path& kernel);
/// Compiles the module for this kernel image, in a Debian tree that is thrown away.
void build_vgpu_layer(const fs::path& folder, const fs::path& kernel, const Secret& debian_mirror);

}  // namespace kci
