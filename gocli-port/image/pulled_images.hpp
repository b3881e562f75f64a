#pragma once

#include <map>
#include "base/secret.hpp"
#include "model/image_name.hpp"
#include "store/cache.hpp"

namespace kci {

/// An image in the cache, which nothing removes while this exists.
struct PulledImage {
    std::string name;  // on the nodes
    fs::path archive;
    std::string digest;  // what its tag stood for; empty if that is not known
    std::shared_ptr<CacheSlot> lease;
};

/// The container images that the host has pulled, for all nodes of all clusters.
struct PulledImages {
    fs::path cache;
    Secret mirror;
    bool offline = false;

    [[nodiscard]] std::optional<PulledImage> cached(const std::string& name_on_nodes) const;
    /// Offline, only a mirror or a registry on loopback is asked.
    [[nodiscard]] bool may_pull(const ImageName& image) const;
    /// By name on the nodes, what each tag stands for now. One whose registry cannot be asked is left out.
    [[nodiscard]] std::map<std::string, std::string> current_digests(const std::vector<ImageName>& images) const;
    /// Unless the cache has it with that digest. It takes as long as it takes.
    [[nodiscard]] PulledImage pull(const ImageName& image, const std::string& digest) const;

  private:
    [[nodiscard]] fs::path entry_of(const std::string& name_on_nodes) const;
};

}  // namespace kci
