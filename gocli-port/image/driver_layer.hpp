#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "store/entry_kinds.hpp"

namespace kci {

/// The programs that were built or installed along with kci.
struct DriverBuild {
    fs::path probe;
    std::map<std::string, fs::path> driver;  // it and the libraries that it loads, by path in the image
    fs::path enforcer;

    [[nodiscard]] std::string digest() const;
};

/// `beside` is the folder of the kci program.
std::optional<DriverBuild> find_driver_build(const fs::path& beside);

/// Writes the driver's image and the tools image. busybox comes from the provider layer.
void build_driver_layer(const fs::path& folder, const DriverBuild& build, const fs::path& provider_layer);

/// A program of the host and its libraries, by their paths in an image. The loader is the host's too. Where it looks
/// without a cache differs between distributions, so the image must set LD_LIBRARY_PATH=/usr/lib.
std::map<std::string, fs::path> with_libraries(const fs::path& program, const std::string& in_image);

}  // namespace kci
