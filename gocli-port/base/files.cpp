#include "base/files.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {
namespace {

void require_no_mount_under(const fs::path& tree) {
    const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"), ::endmntent);
    if (!table) return;
    const std::string prefix = fs::canonical(tree).string() + "/";
    mntent entry{};
    std::array<char, 16 * KiB> buffer{};
    while (::getmntent_r(table.get(), &entry, buffer.data(), buffer.size()) != nullptr) {
        if ((std::string(entry.mnt_dir) + "/").starts_with(prefix)) {
            fail("cannot delete {}: something is mounted on {}. Unmount it and try again.", tree.string(),
                 entry.mnt_dir);
        }
    }
}

std::string read_to_end(const Fd& fd, const fs::path& path) {
    std::string content;
    std::array<char, 64 * KiB> buffer;
    while (const auto got = read_some(fd.get(), buffer.data(), buffer.size(), path)) content.append(buffer.data(), got);
    return content;
}

fs::path nearest_existing(fs::path path) {
    while (!fs::exists(path) && path.has_relative_path()) path = path.parent_path();
    return path.empty() ? "." : path;
}

void sync_contents(const fs::path& folder) {
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
        throw_if_interrupted();
        const fs::file_type type = entry.symlink_status(gone).type();
        if (type == fs::file_type::directory) sync_contents(entry);
        if (type == fs::file_type::regular) sync_path(entry);
    }
    sync_path(folder);
}

fs::path prunable_folder;

}  // namespace

void fail_errno(const std::string& action, const fs::path& path) {
    const int cause = errno;
    const bool full = cause == ENOSPC || cause == EDQUOT;
    fail("cannot {} {}: {}{}", action, path.string(), std::strerror(cause),
         full ? ". " + space_remedy(path) + "." : "");
}

Fd open_file(const fs::path& path, int flags, int mode) {
    Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
    if (!fd) fail_errno("open", path);
    return fd;
}

void write_all(int fd, std::string_view data, const fs::path& name) {
    while (!data.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
        if (written < 0) fail_errno("write", name);
        data.remove_prefix(static_cast<std::size_t>(written));
    }
}

std::size_t read_some(int fd, char* buffer, std::size_t size, const fs::path& name) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, buffer, size));
    if (got < 0) fail_errno("read", name);
    return static_cast<std::size_t>(got);
}

std::string read_file(const fs::path& path) { return read_to_end(open_file(path, O_RDONLY), path); }

std::string read_file_or_empty(const fs::path& path) {
    const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return fd ? read_to_end(fd, path) : "";
}

void write_file(const fs::path& path, std::string_view content, int mode, Durability durability) {
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
    StagedFile staged(path);
    const Fd fd = open_file(staged.path(), O_WRONLY);
    write_all(fd.get(), content, path);
    if (durability == Durability::on_disk && ::fdatasync(fd.get()) != 0) fail_errno("write", path);
    staged.commit(mode);
    if (durability == Durability::on_disk) sync_path(fs::absolute(path).parent_path());
}

void sync_path(const fs::path& path) {
    // Another command may have removed it, and not every file system can sync a folder.
    const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (fd && ::fsync(fd.get()) != 0 && errno != EINVAL) fail_errno("write", path);
}

void sync_tree(const fs::path& folder) {
    sync_contents(folder);
    sync_path(folder.parent_path());
}

void create_sparse_file(const fs::path& path, std::uint64_t bytes) {
    const Fd fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (::ftruncate(fd.get(), static_cast<off_t>(bytes)) != 0) fail_errno("size", path);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
    fs::remove(to);
    std::error_code not_linkable;
    fs::create_hard_link(fs::canonical(from), to, not_linkable);
    if (not_linkable) fs::copy_file(from, to);
}

void make_private_directory(const fs::path& path) {
    if (fs::is_directory(path)) return;
    if (path.has_relative_path() && path.has_parent_path()) make_private_directory(path.parent_path());
    if (::mkdir(path.c_str(), 0700) != 0 && !(errno == EEXIST && fs::is_directory(path))) fail_errno("create", path);
}

std::vector<fs::path> list_directory(const fs::path& path) {
    std::vector<fs::path> entries;
    if (!fs::is_directory(path)) return entries;
    for (const auto& entry : fs::directory_iterator(path)) entries.push_back(entry.path());
    std::sort(entries.begin(), entries.end());
    return entries;
}

void remove_tree(const fs::path& path) {
    if (fs::is_directory(fs::symlink_status(path))) require_no_mount_under(path);
    fs::remove_all(path);
}

void discard_directory(const fs::path& path) {
    if (!fs::exists(path)) return;
    fs::path doomed = path;
    if (path.extension() != StagedDirectory::suffix) {
        require_no_mount_under(path);
        remove_tree(doomed += StagedDirectory::suffix);
        fs::rename(path, doomed);
    }
    remove_tree(doomed);
}

std::uint64_t disk_usage(const fs::path& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return 0;
    auto bytes = static_cast<std::uint64_t>(status.st_blocks) * 512;
    if (S_ISDIR(status.st_mode)) {
        for (const auto& entry : list_directory(path)) bytes += disk_usage(entry);
    }
    return bytes;
}

std::uint64_t free_space(const fs::path& path) { return fs::space(nearest_existing(path)).available; }

void set_prunable_folder(const fs::path& cache) { prunable_folder = cache; }

std::string space_remedy(const fs::path& path) {
    struct stat cache {};
    struct stat full {};
    const bool shared = ::stat(prunable_folder.c_str(), &cache) == 0 &&
                        ::stat(nearest_existing(path).c_str(), &full) == 0 && cache.st_dev == full.st_dev;
    return shared ? "Free some space there, for example with `kci image prune`" : "Free some space there";
}

StagedFile::StagedFile(fs::path target) : target_(std::move(target)) {
    // Not made from the target's name, which may already be as long as a name can be.
    constexpr std::string_view suffix = StagedDirectory::suffix;
    std::string name = target_.parent_path() / fmt::format(".kci-XXXXXX{}", suffix);
    if (!Fd(::mkostemps(name.data(), suffix.size(), O_CLOEXEC))) fail_errno("write", target_);
    staging_ = name;
}

StagedFile::~StagedFile() {
    if (!staging_.empty()) ::unlink(staging_.c_str());
}

void StagedFile::commit(int mode) {
    fs::permissions(staging_, static_cast<fs::perms>(mode));
    fs::rename(staging_, target_);
    staging_.clear();  // the name may now be another writer's
}

StagedDirectory::StagedDirectory(fs::path target)
    : target_(std::move(target)), staging_(target_.string() + std::string(suffix)) {
    remove_tree(staging_);
    make_private_directory(staging_);
}

StagedDirectory::~StagedDirectory() {
    try {
        remove_tree(staging_);
    } catch (const std::exception&) {
        // The next staging of this target, or `image prune`, removes it.
    }
}

void StagedDirectory::commit() {
    sync_contents(staging_);
    remove_tree(target_);
    fs::rename(staging_, target_);
    sync_path(target_.parent_path());
}

bool can_write_in(fs::path folder) {
    std::error_code unseen;
    while (!fs::exists(fs::symlink_status(folder, unseen))) folder = folder.parent_path();
    return fs::is_directory(folder, unseen) && ::access(folder.c_str(), W_OK) == 0;
}

}  // namespace kci
