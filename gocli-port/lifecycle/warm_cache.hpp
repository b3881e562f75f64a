#pragma once

#include "cluster/cluster.hpp"
#include "image/image_store.hpp"
#include "request/request.hpp"
#include "store/warm_traits.hpp"

namespace kci {

/// Covers everything that shapes the guests, and nothing of one instance.
WarmTraits warm_traits(const GuestSpec& planned, const NodeImage& image, const HostFacts& host);
std::string warm_key(const GuestSpec& guest, const NodeImage& image, const HostFacts& host);

std::string warm_key_with_addons(std::string bare_key, const std::vector<Addon>& addons);

/// One plan's entry in the warm cache. A bad entry and a failed save cost only time: each says so, and returns.
class WarmEntry {
  public:
    /// Nothing where the request rules warm starts out.
    static std::optional<WarmEntry> of(const Request& request, const NodeImage& image);

    /// The entry of the same cluster once its add-ons are installed.
    [[nodiscard]] WarmEntry with_addons() const;
    [[nodiscard]] bool exists() const { return fs::exists(folder_); }

    /// Restores the entry, and has `use` finish the start. False if there is none or either fails; no VM runs then.
    bool start(const Cluster& cluster, const std::function<void(const Cluster&)>& use);
    void save(const Cluster& cluster) const;

  private:
    WarmEntry(const Request& request, fs::path folder, WarmTraits traits)
        : request_(request), folder_(std::move(folder)), traits_(std::move(traits)) {}

    const Request& request_;
    fs::path folder_;
    WarmTraits traits_;
    bool doubted_ = false;  // it failed without proof of damage, so it stays until a new one can take its place
};

}  // namespace kci
