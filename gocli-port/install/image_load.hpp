#pragma once

#include "cluster/cluster.hpp"

/// Images as users have them. A source is an archive, `-` for standard input, or a name in the store of Docker or
/// Podman.
namespace kci {

inline const std::string standard_input = "-";

bool has_archive_suffix(const fs::path& file);
/// Refuses a source that is known to be wrong, without reading standard input or asking an engine.
void require_image_source(const std::string& source);

/// Sends each of `nodes` the layers that it lacks. `name` is for an archive that holds none. Returns the images' names.
Strings load_images(const Cluster& cluster, const Strings& sources, const std::vector<int>& nodes,
                    const std::string& name = {});

}  // namespace kci
