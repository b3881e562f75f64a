#include "image/driver_layer.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "image/oci.hpp"
#include "store/entry_kinds.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

const std::string driver_path = "/usr/bin/kci-dra-driver";

}  // namespace

std::map<std::string, fs::path> with_libraries(const fs::path& program, const std::string& in_image) {
    std::map<std::string, fs::path> files{{in_image, program}};
    const Outcome listed = run({.argv = {"ldd", program}, .environment = {{"LD_PRELOAD", ""}, {"LC_ALL", "C"}}});
    // A script or a static program needs none.
    if (listed.status != 0 && !contains(listed.out + listed.err, "not a dynamic executable"))
        fail("ldd cannot list the libraries of {}: {}", program.string(), trim(listed.out + listed.err));
    for (const auto& line : split(listed.out, '\n')) {
        if (contains(line, "not found"))
            fail("{} lacks a library: {}. Install it, or build kci again.", program.string(), line);
        const auto start = line.find('/');
        if (start == line.npos) continue;
        const fs::path library = line.substr(start, line.rfind(" (") - start);
        files[start == 0 ? library : "/usr/lib" / library.filename()] = library;
    }
    return files;
}

std::string DriverBuild::digest() const {
    std::string digests = sha256_of_file(probe) + sha256_of_file(enforcer);
    for (const auto& [name, source] : driver) digests += name + sha256_of_file(source);
    return short_digest(digests);
}

std::optional<DriverBuild> find_driver_build(const fs::path& beside) {
    for (const auto& folder : {beside, beside / KCI_LIBEXEC_FROM_BIN}) {
        if (fs::exists(folder / "kci-dra-driver") && fs::exists(folder / "nvme-probe") &&
            fs::exists(folder / policy_enforcer))
            return DriverBuild{folder / "nvme-probe", with_libraries(folder / "kci-dra-driver", driver_path),
                               folder / policy_enforcer};
    }
    return std::nullopt;
}

void build_driver_layer(const fs::path& folder, const DriverBuild& build, const fs::path& provider_layer) {
    const fs::path layer = folder / "layer.tar";
    write_oci_archive(folder / "driver.tar", {{"localhost/kci/driver:v1",
                                               {write_layer(layer, build.driver)},
                                               {driver_path},
                                               {},
                                               {"LD_LIBRARY_PATH=/usr/lib"}}});

    std::map<std::string, std::string> applets{{"/usr/bin/device-probe", "nvme-probe"}};
    for (const auto& applet : split(read_file(provider_layer / "busybox-applets"), '\n')) {
        if (applet != "busybox") applets["/bin/" + applet] = "busybox";
    }
    write_layer(layer, {{"/bin/busybox", provider_layer / "busybox"}, {"/usr/bin/nvme-probe", build.probe}}, applets);
    write_oci_archive(folder / "tools.tar", {{"localhost/kci/tools:v1", {layer}, {}, {"nvme-probe"}}},
                      {build.enforcer});
    fs::remove(layer);
}

}  // namespace kci
