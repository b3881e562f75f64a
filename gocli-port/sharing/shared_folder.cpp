#include "sharing/shared_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <memory>

namespace kci {
namespace {

constexpr int max_depth = 256;

Fd held(int folder, const char* name) {
    return Fd(or_file_error(::openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)));
}

std::uint64_t device_of(const SharedFile& file) { return makedev(file.facts.stx_dev_major, file.facts.stx_dev_minor); }

}  // namespace

void SharedFile::look_again() {
    or_file_error(::statx(fd.get(), "", AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &facts));
}

const char* SharedFolder::entry_name(const std::string& name) {
    if (name.empty() || name == "." || name == ".." || name.find_first_of(std::string("/\0", 2)) != name.npos)
        throw FileError{EINVAL};
    return name.c_str();
}

SharedFile SharedFolder::root() {
    SharedFile top{.fd = held(AT_FDCWD, "/")};
    for (const auto& name : root_.relative_path()) top.fd = held(top.fd.get(), name.c_str());
    top.look_again();
    if (!top.is(S_IFDIR)) throw FileError{ENOTDIR};
    struct statfs system {};
    or_file_error(::fstatfs(top.fd.get(), &system));
    is_overlay_ = system.f_type == OVERLAYFS_SUPER_MAGIC;
    root_device_ = device_of(top);
    return top;
}

SharedFile SharedFolder::child(const SharedFile& folder, const char* name) const {
    SharedFile file{.fd = held(folder.fd.get(), name)};
    file.look_again();
    const struct statx& facts = file.facts;
    file.id.inode = facts.stx_ino;
    // There, a file's device and its time of birth change when it is first written.
    if (is_overlay_) return file;
    if ((facts.stx_mask & STATX_BTIME) != 0)
        file.id.born = facts.stx_btime.tv_sec * 1'000'000'000ULL + facts.stx_btime.tv_nsec;
    // A file system that is mounted inside has the same numbers again.
    if (device_of(file) != root_device_) file.id.inode ^= device_of(file) << 40;
    return file;
}

std::optional<SharedFile> SharedFolder::at_known_place(const FileId& id, int depth) {
    try {
        if (id == FileId()) return root();
        const auto place = places_.find(id);
        const auto folder = place == places_.end() || depth > max_depth
                                ? std::nullopt
                                : at_known_place(place->second.folder, depth + 1);
        if (!folder) return std::nullopt;
        SharedFile file = child(*folder, place->second.name.c_str());
        return file.id == id ? std::optional(std::move(file)) : std::nullopt;
    } catch (const FileError& error) {
        if (error.number != ENOENT && error.number != ENOTDIR) throw;
        return std::nullopt;
    }
}

void SharedFolder::learn(const SharedFile& folder, int levels, bool only_folders) {
    list(folder, 0, [&](const dirent& entry) {
        const std::string name = entry.d_name;
        if (name == "." || name == ".." || (only_folders && entry.d_type != DT_DIR && entry.d_type != DT_UNKNOWN))
            return true;
        try {
            if (const SharedFile file = find(folder, name); file.is(S_IFDIR) && levels > 1)
                learn(file, levels - 1, only_folders);
        } catch (const FileError&) {
            // What is gone or closed holds nothing that a guest could have.
        }
        return true;
    });
}

SharedFile SharedFolder::reach(const FileId& id, bool is_open) {
    auto file = at_known_place(id);
    if (file) return std::move(*file);
    const auto seek_in = [&](const FileId& folder, int levels, bool only_folders) {
        const auto start = file ? std::nullopt : at_known_place(folder);
        if (!start) return;
        learn(*start, levels, only_folders);
        file = at_known_place(id);
    };
    if (const auto known = places_.find(id); known != places_.end()) {
        const Place was = known->second;
        // With the folder above it mended, it may be where it was.
        if (!at_known_place(was.folder) && places_.contains(was.folder) && was.folder != id) {
            places_.erase(known);
            try {
                reach(was.folder);
            } catch (const FileError&) {
                // The file may have left it before it went.
            }
        }
        seek_in(was.folder, 1, was.is_folder);
        if (was.is_folder || was.has_twin || is_open) seek_in({}, max_depth, was.is_folder);
        if (!file) places_.erase(id);
    } else if (!std::exchange(surveyed_, true) || is_open) {
        seek_in({}, max_depth, false);  // the guest has this id from an earlier uplink
    }
    if (!file) throw FileError{ESTALE};
    return std::move(*file);
}

SharedFile SharedFolder::find(const SharedFile& folder, const std::string& name) {
    if (name == ".") return reach(folder.id);
    if (name == "..") return reach(places_.contains(folder.id) ? places_.at(folder.id).folder : FileId());
    SharedFile file = child(folder, entry_name(name));
    places_[file.id] = {folder.id, name, file.is(S_IFDIR), file.facts.stx_nlink > 1};
    return file;
}

Fd SharedFolder::open(const SharedFile& file, int flags) {
    if (!file.is(S_IFREG)) throw FileError{file.is(S_IFDIR) ? EISDIR : EINVAL};
    const std::string path = file.path();
    const mode_t mode = file.facts.stx_mode & ALLPERMS;
    // A guest must not choose what runs with the owner's rights.
    const mode_t safe = flags == O_RDONLY ? mode : mode & ~(S_ISUID | S_ISGID);
    if (safe != mode) or_file_error(::chmod(path.c_str(), safe));
    Fd opened(::open(path.c_str(), flags | O_CLOEXEC));
    // The guest has checked the mode when it opened the file. git, for one, writes to files that it has made read-only.
    if (!opened && errno == EACCES && file.facts.stx_uid == ::geteuid()) {
        or_file_error(::chmod(path.c_str(), safe | S_IRUSR | S_IWUSR));
        opened = Fd(::open(path.c_str(), flags | O_CLOEXEC));
        ::chmod(path.c_str(), safe);
    }
    or_file_error(opened.get());
    return opened;
}

bool SharedFolder::list(const SharedFile& folder, std::uint64_t position, const Visitor& visit) {
    if (!folder.is(S_IFDIR)) throw FileError{ENOTDIR};
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(folder.path().c_str()), ::closedir);
    if (!entries) throw FileError{errno};
    ::seekdir(entries.get(), static_cast<long>(position));
    while (const dirent* entry = ::readdir(entries.get())) {
        if (!visit(*entry)) return false;
    }
    return true;
}

}  // namespace kci
