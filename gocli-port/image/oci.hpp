#pragma once

#include <map>

#include "base/files.hpp"
#include "base/text.hpp"

namespace kci {

struct ContainerImage {
    std::string name;
    std::vector<fs::path> layers;  // plain tar files, the lowest first
    Strings entrypoint, command;
    Strings environment;  // beside PATH
    std::string user;     // root if empty
    std::string folder;   // to start in
};

/// An OCI archive that `ctr images import` takes. Layers that images share are stored once. The runtimes
/// pass over the files `beside` them.
void write_oci_archive(const fs::path& file, const std::vector<ContainerImage>& images,
                       const std::vector<fs::path>& beside = {});

/// A layer of executables, by their paths in the image, with links to them by name. It also has a writable /tmp.
fs::path write_layer(const fs::path& file, const std::map<std::string, fs::path>& programs,
                     const std::map<std::string, std::string>& links = {});

}  // namespace kci
