#pragma once

#include "base/json.hpp"

namespace kci {

/// Why one container of a pod does not run. Callers differ only in how patient they are with each cause.
struct ContainerTrouble {
    enum class Cause {
        starting,
        exiting,
        pull_fails,  // a later attempt may succeed
        no_image,    // none will
        other
    };

    Cause cause = Cause::other;
    std::string container;
    std::string waiting, message;  // the kubelet's reason; empty for a container that has just ended
    Json exit;                     // how one that is exiting has last ended
    int restarts = 0;
};

/// Those of the init containers come first.
Json container_statuses(const Json& pod);
/// Likewise.
std::vector<ContainerTrouble> troubles_of(const Json& pod);

}  // namespace kci
