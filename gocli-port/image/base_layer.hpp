#pragma once

#include "base/files.hpp"
#include "base/secret.hpp"
#include "model/runtime.hpp"

namespace kci {

/// Where mmdebstrap works. Its namespace can reach only a public folder, and /tmp is often in memory.
inline const std::string bootstrap_scratch = "/var/tmp";

/// kci's own files in the node image, by path below its root.
FileTree overlay_files(const ContainerRuntime& runtime);

/// Changes whenever the recipe in templates/image/ or the runtime's does.
std::string base_layer_key(const ContainerRuntime& runtime);

/// Leaves base.qcow2 and parts/ in `folder`: the kernels, initrds, and the pieces of container images.
void build_base_layer(const fs::path& folder, const ContainerRuntime& runtime, const Secret& debian_mirror);

/// Makes a system of the nodes' Debian release, in `folder`.
void run_mmdebstrap(const fs::path& folder, const Strings& options, const std::string& target,
                    const Secret& debian_mirror);

/// For a provider layer that is to leave this host.
void require_no_mirror_login(const fs::path& layer);

}  // namespace kci
