#pragma once

#include "image/image_facts.hpp"
#include "model/host_facts.hpp"
#include "store/entry_kinds.hpp"

namespace kci {

/// Reads versions, image names and feature gates from the programs in `folder`/bin.
ImageFacts inspect_binaries(const fs::path& folder, const Provider& provider);

/// Boots the base once to install those programs and import their container images, then removes `folder`/bin.
void build_provider_layer(const fs::path& folder, const fs::path& base, ImageFacts facts, const HostFacts& host);

inline const std::string release_facts_file = "release.json";
/// Keeps the same programs and container images as plain files, for nodes that run already.
void build_release_layer(const fs::path& folder, const fs::path& base, ImageFacts facts);

}  // namespace kci
