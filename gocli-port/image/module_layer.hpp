#pragma once

#include "base/files.hpp"
#include "base/secret.hpp"
#include "documents/embedded.hpp"
#include "model/machine.hpp"

/// Kernel modules, which only the clusters that need them build.
namespace kci {

/// One folder of source, which becomes one layer.
struct ModuleSource {
    std::string title;
    FileTree files;
    bool is_own = false;
    /// That of the vGPUs needs the kernel's source too, and so has its own script.
    bool is_vgpu = false;
};

/// Those of kci's that such a machine needs.
std::vector<ModuleSource> built_in_modules(const Machine& machine);

std::string digest_of_files(const FileTree& files);
std::string module_layer_name(const ModuleSource& source, const fs::path& kernel);
/// Compiles the modules for this kernel image, in a Debian tree that is thrown away.
void build_module_layer(const fs::path& folder, const ModuleSource& source, const fs::path& kernel,
                        const Secret& debian_mirror);
/// In the order in which they are loaded.
std::vector<fs::path> module_files_in(const fs::path& folder);

}  // namespace kci
