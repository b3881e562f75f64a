#pragma once

#include <array>
#include <functional>

#include "store/entry_kinds.hpp"
#include "store/paths.hpp"

/// The one way to lock, check, fill, list and prune what is cached.
namespace kci {

/// The place of one entry, locked for as long as this lives. Nothing else fills or prunes it meanwhile.
class CacheSlot {
  public:
    /// Writes the entry's files into the folder that it is given.
    using Fill = std::function<void(const fs::path&)>;

    /// Waits for the lock, and says that it waits for `title`. A shared lock allows only `use`.
    CacheSlot(const fs::path& folder, const std::string& title, Lock::Mode mode = Lock::Mode::exclusive)
        : CacheSlot(folder, Lock(lock_of(folder), title, mode)) {}
    static std::optional<CacheSlot> if_free(const fs::path& folder);

    /// Whether the entry is there and whole. It then counts as used, by which pruning goes.
    [[nodiscard]] bool use() const;
    /// What was there stays until the new entry is whole and sealed.
    void fill(const Fill& write) const;
    void ensure(const Fill& write) const {
        if (!use()) fill(write);
    }

  private:
    CacheSlot(fs::path folder, Lock lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

    fs::path folder_;
    Lock lock_;
};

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
/// For an entry that is leased in another way.
void mark_used(const fs::path& folder);

}  // namespace kci
