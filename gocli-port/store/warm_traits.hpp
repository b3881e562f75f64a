#pragma once

#include <chrono>
#include <map>

#include "base/json.hpp"
#include "store/paths.hpp"

namespace kci {

/// What a warm entry's key is made of. It is kept with the entry, so that another plan can tell whether it may start
/// from there, and a cold start can say what was different. Each text is a digest.
struct WarmTraits {
    std::map<std::string, std::string> by_name;  // by what a message calls them
    std::string family;                          // all but the number of nodes, their hardware and the driver
    Strings nodes;                               // the hardware and the files of each
    std::string manifests, driver;
    bool has_topology = false, has_driver = false;

    [[nodiscard]] std::string key() const;
    /// Whether this entry's saved memory serves as that node of `wanted`.
    [[nodiscard]] bool has_node_of(const WarmTraits& wanted, int node) const;
    /// About how much work it takes to make `wanted` of this entry. Nothing if that needs a new control plane.
    [[nodiscard]] std::optional<int> distance_to(const WarmTraits& wanted) const;
};

/// Keeps a restored cluster's certificates far from their end, which is a year after the save.
inline constexpr std::chrono::days warm_lifetime{30};
bool has_expired(std::int64_t created);

/// The trait that covers the whole plan. It is named only if no other differs.
inline const std::string any_setting = "a setting";
inline const std::string traits_file = "traits.json";

void write_warm_traits(const fs::path& entry, const WarmTraits& traits);
WarmTraits parse_warm_traits(const std::string& text, const std::string& origin);
/// By folder, those of the provider's entries in the cache that can be read and have not expired.
std::map<fs::path, WarmTraits> stored_warm_traits(const Folders& folders, const std::string& provider);

/// Completes "... differs in".
std::string differences(const WarmTraits& wanted, const WarmTraits& stored);
/// Completes "Starting cold, because ...", from the provider's entry that comes nearest.
std::string why_no_entry(const Folders& folders, const std::string& provider, const WarmTraits& wanted);

}  // namespace kci
