#pragma once

#include "base/text.hpp"

namespace kci {

/// A container image's name, as a pod's short one is understood.
struct ImageName {
    std::string registry, repository, tag, digest;

    /// Nothing if the text cannot be an image's name.
    static std::optional<ImageName> parse(const std::string& text);
    /// Whether only the nodes can have it, from the node image or the cluster's registry.
    [[nodiscard]] bool is_of_the_cluster() const { return registry == "localhost" || registry == "registry:5000"; }
    /// What the nodes call the host's copy. That holds one platform, and so has another digest: it becomes a tag.
    [[nodiscard]] std::string on_nodes() const;
    /// By a digest, or by the tag that stands for one on the nodes.
    [[nodiscard]] bool is_pinned() const;
    /// What the runtime looks for when a pod gives this name.
    [[nodiscard]] std::string in_full() const;
};

}  // namespace kci
