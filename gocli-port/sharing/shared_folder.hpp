#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <functional>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"

namespace kci {

/// A call on a shared folder has failed with this `errno`. It is the guest's to handle.
struct FileError {
    int number;
};

/// Throws `errno` if a system call has failed.
template <typename Result>
Result or_file_error(Result result) {
    if (result < 0) throw FileError{errno};
    return result;
}

/// It comes from the file alone, so a guest's stays good with any later uplink. The folder itself has zeros.
struct FileId {
    std::uint64_t inode = 0, born = 0;
    bool operator==(const FileId&) const = default;
    bool operator<(const FileId& other) const { return std::tie(inode, born) < std::tie(other.inode, other.born); }
};

/// A file of any type, held without being opened or followed.
struct SharedFile {
    FileId id;
    Fd fd;
    struct statx facts {};

    void look_again();
    [[nodiscard]] bool is(unsigned type) const { return (facts.stx_mode & S_IFMT) == type; }
    /// Leads to this very file. It must not be used for a symbolic link.
    [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(fd.get()); }
};

/// The only way to a shared folder's files. It goes down one name at a time and follows no link, so nothing that a
/// guest sends leads out of the folder. It serves one thread at a time.
class SharedFolder {
  public:
    /// `root` must hold no link. A guest could have put one there, through a mount that lies further out.
    explicit SharedFolder(fs::path root) : root_(std::move(root)) {}

    /// Fails with ESTALE if the file is gone. One that the guest has open is sought in the whole tree. Others are
    /// sought only where they were, since editors replace files all the time.
    SharedFile reach(const FileId& id, bool is_open = false);
    SharedFile find(const SharedFile& folder, const std::string& name);
    /// For a file whose last name has been removed.
    void forget(const FileId& id) { places_.erase(id); }
    /// Only a regular file.
    static Fd open(const SharedFile& file, int flags);

    /// Returns whether to go on.
    using Visitor = std::function<bool(const dirent&)>;
    /// True if it has come to the end.
    static bool list(const SharedFile& folder, std::uint64_t position, const Visitor& visit);
    /// Refuses what is not the name of one entry.
    static const char* entry_name(const std::string& name);

  private:
    struct Place {
        FileId folder;
        std::string name;
        bool is_folder = false, has_twin = false;
    };

    SharedFile root();
    [[nodiscard]] SharedFile child(const SharedFile& folder, const char* name) const;
    std::optional<SharedFile> at_known_place(const FileId& id, int depth = 0);
    void learn(const SharedFile& folder, int levels, bool only_folders);

    fs::path root_;
    std::map<FileId, Place> places_;
    std::uint64_t root_device_ = 0;
    bool is_overlay_ = false, surveyed_ = false;
};

}  // namespace kci
