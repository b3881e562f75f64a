#include "image/vgpu_layer.hpp"

#include "base/digest.hpp"
#include "base/shell.hpp"
#include "documents/embedded.hpp"
#include "image/base_layer.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

/// Such as 6.12.48+deb13-amd64. The boot protocol's header points at it.
std::string kernel_release(const fs::path& kernel) {
    constexpr std::size_t pointer = 0x20e, header = 0x200;
    const std::string image = read_file(kernel);
    const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(image.at(at))}; };
    const std::size_t start = header + byte(pointer) + 256 * byte(pointer + 1);
    return image.substr(start, image.find(' ', start) - start);
}

}  // namespace

std::string vgpu_layer_key(const fs::path& kernel) {
    return short_digest(Json{kernel_release(kernel), embedded_tree("templates/vgpu")}.dump());
}

void build_vgpu_layer(const fs::path& folder, const fs::path& kernel, const Secret& debian_mirror) {
    ArchiveWriter sources(folder / "sources.tar");
    for (const auto& [name, content] : embedded_tree("templates/vgpu")) sources.add("/vgpu/" + name, content, 0755);
    sources.close();
    run_mmdebstrap(folder,
                   {"--include=gcc,make,xz-utils,libelf-dev", "--customize-hook=tar-in sources.tar /",
                    "--customize-hook=chroot \"$1\" /vgpu/build " + shell_quote(kernel_release(kernel)),
                    fmt::format("--customize-hook=download /vgpu/{0} {0}", vgpu_module_file), "--format=null"},
                   "-", debian_mirror);
    fs::remove(folder / "sources.tar");
}

}  // namespace kci
