#pragma once

#include "model/guest_spec.hpp"

/// Claims and pods, spelt as the cluster's DRA API wants them.
namespace kci {

/// A claim, a template and two pods for an NVMe device.
Json example_manifests(const Provider& provider, DeviceApi device_api);

struct Example {
    std::string about;
    Json objects;
    Strings lacks;  // what the cluster would need for it to run, with the remedy
};

Strings example_names();
Example named_example(const GuestSpec& guest, const std::string& name);

/// A template of this name for `devices`, which are given as v1 spells them, and a pod that uses it.
Json claiming_pod(const Provider& provider, const std::string& name, Json devices, const Json& command);
/// Only the pod, which asks for `limits` instead.
Json limited_pod(const Provider& provider, const std::string& name, const Json& limits, const Json& command);

}  // namespace kci
