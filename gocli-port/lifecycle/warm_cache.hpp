#pragma once

#include "lifecycle/restore.hpp"
#include "lifecycle/warm_key.hpp"
#include "request/request.hpp"
#include "store/saved_image.hpp"
#include "supply/addon_supply.hpp"

namespace kci {

/// One plan's entry in the warm cache. A bad entry and a failed save cost only time: each says so, and returns.
class WarmEntry {
  public:
    /// Nothing where the request rules warm starts out.
    static std::optional<WarmEntry> of(const Request& request, const NodeImage& image);

    /// The entry of the same cluster once its add-ons are installed.
    [[nodiscard]] WarmEntry with_addons() const;
    /// The entry on top of this one in which the user's driver runs. `reset` returns to this one all the same.
    [[nodiscard]] WarmEntry with_driver() const;
    [[nodiscard]] bool exists() const { return !outdated_ && fs::exists(folder_); }
    [[nodiscard]] const fs::path& folder() const { return folder_; }
    [[nodiscard]] const WarmTraits& traits() const { return traits_; }
    /// Another entry, from which this one can be made with the least work.
    [[nodiscard]] std::optional<std::pair<fs::path, WarmTraits>> nearest() const;

    /// For an entry with add-ons. If they are no longer what would be installed now, it counts as absent.
    void check_addons(const AddonSupplier& supplier);
    /// Restores the entry, and has `use` finish the start. False if there is none, or if it proves unusable; no VM
    /// runs then. Being slow is no such proof, and is an error.
    bool start(const Cluster& cluster, Plugging plugging, const std::function<void(const Cluster&)>& use);
    /// The same from the nearest entry, up to the point at which a cold start is saved.
    bool start_from_nearest(const Cluster& cluster);
    /// Saves the cluster as its own origin, and as this entry. `made_from` is the entry that it started from, if any.
    void save(const Cluster& cluster, const WarmEntry& made_from) const;
    /// Makes a saved image this entry, unless that has one which will do.
    void publish(const fs::path& saved) const;
    /// Drops the entries used least recently, if this one has filled the cache.
    void make_room() const;

  private:
    WarmEntry(const Request& request, fs::path folder, WarmTraits traits)
        : request_(request), folder_(std::move(folder)), origin_(folder_), traits_(std::move(traits)) {}

    bool try_entry(const Cluster& cluster, const fs::path& entry, const std::function<void(const SavedImage&)>& start);
    /// The cache gets no entry that may hold what an add-on has read in the user's folders.
    [[nodiscard]] bool is_only_for_reset() const;
    [[nodiscard]] bool has_driver() const { return origin_ != folder_; }
    [[nodiscard]] std::uint64_t limit() const;

    const Request& request_;
    fs::path folder_;
    fs::path origin_;  // the entry that a cluster from this one is reset to
    WarmTraits traits_;
    bool outdated_ = false;
    bool doubted_ = false;  // it failed without proof of damage, so it stays until a new one can take its place
    std::optional<std::int64_t> created_;  // of the entry that has started the cluster, whose certificates are as old
};

}  // namespace kci
