#pragma once

#include "base/text.hpp"
#include "system/lock.hpp"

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
};

/// An image in the cache, which nothing removes while this exists.
struct PulledImage {
    std::string name;  // on the nodes
    fs::path archive;
    std::shared_ptr<Lock> lease;
};

/// The container images that the host has pulled, for all nodes of all clusters. A name is pulled only once.
struct PulledImages {
    fs::path cache;
    std::string mirror;
    bool offline = false;

    [[nodiscard]] std::optional<PulledImage> cached(const std::string& name_on_nodes) const;
    /// Offline, only a mirror or a registry on loopback is asked.
    [[nodiscard]] bool may_pull(const ImageName& image) const;
    /// It takes as long as it takes.
    [[nodiscard]] PulledImage pull(const ImageName& image) const;

  private:
    [[nodiscard]] fs::path entry_of(const std::string& name_on_nodes) const;
};

}  // namespace kci
