#include "store/cache.hpp"

#include <sys/stat.h>

#include "store/saved_driver.hpp"
#include "store/seal.hpp"
#include "system/sparse_file.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

/// The cache folder is the user's choice, and may hold things that are not ours.
bool is_ours(const fs::path& folder, CacheEntry::Kind kind) {
    const bool unfinished = kind == CacheEntry::Kind::unfinished;
    const std::string name = (unfinished ? folder.stem() : folder.filename()).string();
    const std::string stem = holds_own_driver(name) ? name.substr(0, name.rfind('-')) : name;
    const bool keyed = is_hex(stem.substr(stem.rfind('-') + 1), 16);
    if (kind == CacheEntry::Kind::download) return keyed;
    const EntryKind& declared = kind_of_entry(folder);
    Strings own_files = declared.files;
    append(own_files, declared.unsealed);
    own_files.emplace_back("seal.json");
    const auto holds = [&](const std::string& file) { return fs::exists(folder / file); };
    return (keyed || contains(name, "-imported-")) &&
           (unfinished || std::any_of(own_files.begin(), own_files.end(), holds));
}

/// A driver's entry links most of its files from the entry below it, which they count for.
std::uint64_t bytes_of(const fs::path& folder) {
    std::uint64_t bytes = disk_usage(folder);
    breakage_of([&] {
        for (const auto& name : holds_own_driver(folder) ? files_under(folder) : Strings()) {
            struct stat status {};
            if (::lstat((folder / name).c_str(), &status) == 0 && status.st_nlink > 1)
                bytes -= std::min<std::uint64_t>(bytes, status.st_blocks * S_BLKSIZE);
        }
    });
    return bytes;
}

}  // namespace

std::optional<CacheSlot> CacheSlot::if_free(const fs::path& folder) {
    auto lock = Lock::if_free(lock_of(folder));
    return lock ? std::optional(CacheSlot(folder, std::move(*lock))) : std::nullopt;
}

bool CacheSlot::use() const {
    if (!fs::exists(folder_) || damage_in_entry(folder_)) return false;
    mark_used(folder_);
    return true;
}

void CacheSlot::fill(const Fill& write) const {
    const EntryKind& kind = kind_of_entry(folder_);
    if (kind.proof == EntryKind::Proof::file_name) {
        // In place, so that a download that was cut goes on where it ended. The file gets its name once it is whole.
        make_private_directory(folder_);
        return write(folder_);
    }
    StagedDirectory staged(folder_);
    write(staged.path());
    if (kind.proof == EntryKind::Proof::seal) {
        // One from a shared cache brings its seal, whose digests the transfer has checked.
        is_sealed(staged.path()) ? seal_again(staged.path())
                                 : seal_folder(staged.path(), kind_of_entry(staged.path()).unsealed);
    }
    staged.commit();
}

std::vector<CacheEntry> cache_entries(const Folders& folders) {
    std::vector<CacheEntry> entries;
    for (const auto& [finished, parent] : {std::pair{CacheEntry::Kind::image, folders.images()},
                                           {CacheEntry::Kind::warm, folders.warm()},
                                           {CacheEntry::Kind::download, folders.downloads()}}) {
        for (const auto& folder : list_directory(parent)) {
            struct stat status {};
            if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
            const auto kind = folder.extension() == StagedDirectory::suffix ? CacheEntry::Kind::unfinished : finished;
            if (is_ours(folder, kind)) entries.push_back({kind, folder, bytes_of(folder), status.st_mtime});
        }
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& a, const auto& b) { return a.last_used < b.last_used; });
    return entries;
}

bool remove_cache_entry(const CacheEntry& entry) {
    const fs::path finished =
        entry.kind == CacheEntry::Kind::unfinished ? fs::path(entry.folder).replace_extension() : entry.folder;
    const auto lock = Lock::if_free(lock_of(finished));
    if (lock) discard_directory(entry.folder);
    return lock.has_value();
}

void trim_warm_cache(const Folders& folders, std::uint64_t limit, const std::function<bool(const fs::path&)>& among) {
    auto entries = cache_entries(folders);
    std::erase_if(entries, [&](const CacheEntry& entry) {
        return entry.folder.parent_path() != folders.warm() ||
               (entry.kind == CacheEntry::Kind::unfinished && remove_cache_entry(entry)) ||
               (among && !among(entry.folder));
    });
    std::uint64_t total = 0;
    for (const auto& entry : entries) total += entry.bytes;
    for (const auto& entry : entries) {
        if (total > limit && remove_cache_entry(entry)) total -= entry.bytes;
    }
}

void mark_used(const fs::path& folder) { fs::last_write_time(folder, fs::file_time_type::clock::now()); }

}  // namespace kci
