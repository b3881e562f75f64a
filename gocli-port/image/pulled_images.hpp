#pragma once

#include "model/image_name.hpp"
#include "system/lock.hpp"

namespace kci {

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
