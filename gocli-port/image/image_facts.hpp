#pragma once

#include "base/files.hpp"
#include "model/flags.hpp"
#include "model/gate_table.hpp"

namespace kci {

/// image.json: what a provider layer holds.
struct ImageFacts {
    std::string id;  // of this very build, since two builds of one recipe differ
    std::string provider;
    std::string runtime = default_runtime;
    std::string source;  // a `BinarySource`; empty for an image that does not say
    std::int64_t created = 0;
    Json variables;  // kubernetesVersion, etcdTag, corednsTag, corednsImage, pauseImage
    Strings container_images;
    GateTable gates;
    std::map<std::string, FlagTypes> flags;  // by component of the control plane; an older image has none
};

ImageFacts read_image_facts(const fs::path& folder, const std::string& name = "image.json");
void write_image_facts(const fs::path& folder, const ImageFacts& facts, const std::string& name = "image.json");

}  // namespace kci
