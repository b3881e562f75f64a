#pragma once

#include "documents/embedded.hpp"

namespace kci {

inline const std::string default_runtime = "containerd";

/// The nodes' container runtime, from its folder in templates/runtimes/.
struct ContainerRuntime {
    std::string name;
    std::string unit;    // its systemd service, and the name of its process
    std::string socket;  // of its CRI service
    Json variables;      // for the placeholders of templates/image/
    FileTree files;      // for the node image, by path below its root
    FileTree dropins;    // its part of the built-in features
    Strings programs;    // that a release or a user's folder brings, the daemon first
    bool in_debian = false;
    /// Shell scripts that run in a node. Each says what it takes and prints.
    std::string list_images, list_layers, load_image, name_image, check_cdi;
    /// Likewise. They are empty for a runtime that cannot take a layer that the host has prepared.
    std::string list_unpacked, unpack_layer, release_layers;
};

Strings runtime_names();
ContainerRuntime runtime_called(const std::string& name);

}  // namespace kci
