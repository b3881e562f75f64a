#pragma once

#include <map>

#include "store/paths.hpp"

namespace kci {

/// What a warm entry's key is made of. It is kept with the entry, so that a cold start can say what was different.
struct WarmTraits {
    std::map<std::string, std::string> by_name;  // digests, by what a message calls them

    [[nodiscard]] std::string key() const;
};

/// The trait that covers the whole plan. It is named only if no other differs.
inline const std::string any_setting = "a setting";

void write_warm_traits(const fs::path& entry, const WarmTraits& traits);
/// Completes "Starting cold, because ...", from the provider's entry that comes nearest.
std::string why_no_entry(const Folders& folders, const std::string& provider, const WarmTraits& wanted);

}  // namespace kci
