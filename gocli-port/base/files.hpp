#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/interrupt.hpp"

namespace kci {

namespace fs = std::filesystem;

/// Throws for `errno`, with a remedy where the cause is a full disk.
[[noreturn]] void fail_errno(const std::string& action, const fs::path& path);

Fd open_file(const fs::path& path, int flags, int mode = 0600);
void write_all(int fd, std::string_view data, const fs::path& name);
/// Returns 0 only at the end of the input.
std::size_t read_some(int fd, char* buffer, std::size_t size, const fs::path& name);

std::string read_file(const fs::path& path);
std::string read_file_or_empty(const fs::path& path);
/// Whether a file must outlast a crash of the host.
enum class Durability { cached, on_disk };
/// Replaces the file by rename, so a reader sees the old content or the new.
void write_file(const fs::path& path, std::string_view content, int mode = 0600,
                Durability durability = Durability::on_disk);
/// Brings a file, or the names in a folder, to the disk.
void sync_path(const fs::path& path);
/// The same for a folder, all that it holds, and its own name.
void sync_tree(const fs::path& folder);
void create_sparse_file(const fs::path& path, std::uint64_t bytes);
void link_or_copy(const fs::path& from, const fs::path& to);

/// Creates the folder and its parents for this user alone.
void make_private_directory(const fs::path& path);
/// The folder's entries in name order; none if it is absent.
std::vector<fs::path> list_directory(const fs::path& path);
/// Whether files can be made in the folder, once it and its parents are made.
bool can_write_in(fs::path folder);
/// Refuses to delete a tree in which something is mounted.
void remove_tree(const fs::path& path);
/// Renames the folder before it deletes it, so that half of it never passes for the whole.
void discard_directory(const fs::path& path);
std::uint64_t disk_usage(const fs::path& path);
/// Free bytes on the file system that holds, or would hold, `path`.
std::uint64_t free_space(const fs::path& path);
/// Tells `space_remedy` where the cache is.
void set_prunable_folder(const fs::path& cache);
/// "Free some space there". It advises pruning only if that would free some on the file system of `path`.
std::string space_remedy(const fs::path& path);

/// A file that replaces `target` only when committed. It starts empty, under a hidden name that is its alone.
class StagedFile {
  public:
    explicit StagedFile(fs::path target);
    StagedFile(const StagedFile&) = delete;
    ~StagedFile();
    [[nodiscard]] const fs::path& path() const { return staging_; }
    void commit(int mode);

  private:
    LooseEnd loose_end_ = loose_end("removing unfinished files");
    fs::path target_, staging_;
};

/// A folder that becomes `target` only when committed, and then is whole on the disk. The caller holds the lock that
/// covers `target`.
class StagedDirectory {
  public:
    explicit StagedDirectory(fs::path target);
    StagedDirectory(const StagedDirectory&) = delete;
    ~StagedDirectory();
    [[nodiscard]] const fs::path& path() const { return staging_; }
    void commit();

    static constexpr std::string_view suffix = ".partial";

  private:
    LooseEnd loose_end_ = loose_end("removing unfinished files");
    fs::path target_, staging_;
};

}  // namespace kci
