#pragma once

#include "cluster/cluster.hpp"

/// Images as users have them. A source is an archive, `-` for standard input, or a name in the store of Docker or
/// Podman.
namespace kci {

inline const std::string standard_input = "-";

bool has_archive_suffix(const fs::path& file);
/// Refuses a source that is known to be wrong, without reading standard input or asking an engine.
void require_image_source(const std::string& source);

struct FurtherNames {
    std::string for_unnamed;                    // an archive that holds none gets it
    std::map<std::string, std::string> second;  // by an image's full name
};

/// Sends each of `nodes` the layers that it lacks. Returns the images' names.
Strings load_images(const Cluster& cluster, const Strings& sources, const std::vector<int>& nodes,
                    const FurtherNames& further = {});

}  // namespace kci
