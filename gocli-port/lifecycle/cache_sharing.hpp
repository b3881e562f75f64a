#pragma once

#include "lifecycle/warm_cache.hpp"
#include "store/cache.hpp"
#include "store/shared_cache.hpp"

/// Node images and warm entries, between the local cache and a shared one.
namespace kci {

struct Pushing {
    const Request* only_for = nullptr;  // without it, all that the cache has
    bool entries = true;
    bool with_secrets = false;
};

struct Pushed {
    CacheEntry entry;
    bool was_there = false;
};

/// Leaves out, with a note, what is damaged or has expired.
std::vector<Pushed> push_cache(const Folders& folders, const SharedCache& shared, const Pushing& what);

/// What KUBEVIRTCI_CACHE_FROM names, if anything. A miss or a fault costs only a note.
class CacheSource {
  public:
    explicit CacheSource(const Request& request);

    /// Unless the local cache has it. False if it was not asked for.
    bool take_node_image();
    /// The entry with the add-ons, or else the one without, or else the nearest to that.
    void take_warm_entry(const WarmEntry& bare, const std::optional<WarmEntry>& whole);

  private:
    const Strings& names();
    bool take(const std::string& name, const fs::path& folder, const std::string& title);
    bool take_layer(const std::vector<ImageStore::SharedLayer>& possible, const std::string& title);
    std::optional<std::string> nearest_to(const WarmEntry& wanted);

    const Request& request_;
    std::optional<SharedCache> shared_;
    std::optional<Strings> names_;
    bool unreachable_ = false;
};

}  // namespace kci
