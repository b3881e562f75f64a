#pragma once

#include "cluster/cluster.hpp"
#include "supply/image_source.hpp"

namespace kci {

struct FurtherNames {
    std::string for_unnamed;                    // an archive that holds none gets it
    std::map<std::string, std::string> second;  // by an image's full name
};

/// Sends each of `nodes` the layers that it lacks. Returns the images' names. Of the sources that are `unasked`, it
/// names each, and leaves out an image of which a node has had another build since the archive was written.
Strings load_images(const Cluster& cluster, const Strings& sources, const std::vector<int>& nodes,
                    const FurtherNames& further = {}, const Strings& unasked = {});

bool has_loaded_others_than(const Cluster& cluster, const Strings& sources);

}  // namespace kci
