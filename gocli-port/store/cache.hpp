#pragma once

#include <array>
#include <functional>

#include "store/paths.hpp"

/// Listing and pruning what is cached. An entry that another command is using is never touched.
namespace kci {

struct CacheEntry {
    enum class Kind { image, warm, download, unfinished };
    Kind kind;
    fs::path folder;
    std::uint64_t bytes = 0;
    std::int64_t last_used = 0;
};

constexpr auto names_of(CacheEntry::Kind) { return std::array{"image", "warm", "download", "unfinished"}; }

/// The entries used least recently come first.
std::vector<CacheEntry> cache_entries(const Folders& folders);
/// False if it is in use.
bool remove_cache_entry(const CacheEntry& entry);

/// Drops the warm entries used least recently, until the rest take no more than `limit`.
/// With `among`, only those that it chooses count.
void trim_warm_cache(const Folders& folders, std::uint64_t limit,
                     const std::function<bool(const fs::path&)>& among = {});
/// Pruning goes by last use.
void mark_used(const fs::path& folder);

}  // namespace kci
