#include "image/module_layer.hpp"

#include "base/digest.hpp"
#include "base/shell.hpp"
#include "documents/embedded.hpp"
#include "image/base_layer.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

const std::string build_script = "templates/modules/build";

/// Such as 6.12.48+deb13-amd64. The boot protocol's header points at it.
std::string kernel_release(const fs::path& kernel) {
    constexpr std::size_t pointer = 0x20e, header = 0x200;
    const std::string image = read_file(kernel);
    const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(image.at(at))}; };
    const std::size_t start = header + byte(pointer) + 256 * byte(pointer + 1);
    return image.substr(start, image.find(' ', start) - start);
}

}  // namespace

std::vector<ModuleSource> built_in_modules(const Machine& machine) {
    std::vector<ModuleSource> modules;
    if (machine.vgpu_module) {
        FileTree files = embedded_tree("templates/vgpu");
        if (machine.vgpu_models) files.at("kci_vgpu.c") += embedded("templates/modules/model_vgpus.c");
        modules.push_back({.title = "the vGPU module", .files = files, .is_vgpu = true});
    }
    if (machine.identity_module)
        modules.push_back({"the module for models", embedded_tree("templates/modules/identity")});
    return modules;
}

std::string module_layer_name(const ModuleSource& source, const fs::path& kernel) {
    if (source.is_vgpu) return "vgpu-" + short_digest(Json{kernel_release(kernel), source.files}.dump());
    return "module-" + short_digest(kernel_release(kernel) + embedded(build_script) + digest_of_files(source.files));
}

std::string digest_of_files(const FileTree& files) {
    std::string digest;
    for (const auto& [path, content] : files) digest = short_digest(digest + path + sha256(content));
    return digest;
}

void build_module_layer(const fs::path& folder, const ModuleSource& source, const fs::path& kernel,
                        const Secret& debian_mirror) {
    const std::string place = source.is_vgpu ? "/vgpu/" : "/source/",
                      script = source.is_vgpu ? "/vgpu/build" : "/build";
    ArchiveWriter sources(folder / "sources.tar");
    for (const auto& [name, content] : source.files) sources.add(place + name, content, 0755);
    if (!source.is_vgpu) sources.add(script, embedded(build_script), 0755);
    sources.close();
    run_mmdebstrap(folder,
                   {"--include=gcc,make,xz-utils,libelf-dev", "--customize-hook=tar-in sources.tar /",
                    fmt::format("--customize-hook=chroot \"$1\" {} {}", script, shell_quote(kernel_release(kernel))),
                    source.is_vgpu ? fmt::format("--customize-hook=download /vgpu/{0} {0}", vgpu_module_file)
                                   : "--customize-hook=tar-out /built built.tar",
                    "--format=null"},
                   "-", debian_mirror);
    if (!source.is_vgpu)
        unpack_files(folder / "built.tar", [&](const std::string& name) { return folder / fs::path(name).filename(); });
    for (const char* scrap : {"sources.tar", "built.tar", "build.log"}) fs::remove(folder / scrap);
}

std::vector<fs::path> module_files_in(const fs::path& folder) {
    auto files = list_directory(folder);
    std::erase_if(files, [](const fs::path& file) { return file.extension() != ".ko"; });
    return files;
}

}  // namespace kci
