#include "sharing/nfs.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <climits>
#include <random>

namespace kci {
namespace {

/// In the order of NFS's numbers, from 1.
constexpr std::array<unsigned, 7> file_types{S_IFREG, S_IFDIR, S_IFBLK, S_IFCHR, S_IFLNK, S_IFSOCK, S_IFIFO};

std::uint32_t status_of(int error) {
    static const std::map<int, std::uint32_t> others{
        {ENAMETOOLONG, 63}, {ENOTEMPTY, 66}, {EDQUOT, 69}, {ESTALE, 70}, {EOPNOTSUPP, 10004}};
    static const std::vector same{EPERM,  ENOENT, EACCES, EEXIST, EXDEV, ENOTDIR,
                                  EISDIR, EINVAL, EFBIG,  ENOSPC, EROFS, EMLINK};
    return others.contains(error) ? others.at(error) : includes(same, error) ? error : EIO;
}

/// When it changes, the guest sends again what it has not committed.
std::uint64_t write_verifier() {
    static const std::uint64_t chosen = std::random_device()();
    return chosen;
}

struct Changes {
    std::optional<mode_t> mode;
    std::optional<off_t> size;
    std::array<timespec, 2> times{{{0, UTIME_OMIT}, {0, UTIME_OMIT}}};
};

struct Entry {
    SharedFile folder;
    std::string name;

    [[nodiscard]] int in() const { return folder.fd.get(); }
    [[nodiscard]] const char* checked() const { return SharedFolder::entry_name(name); }
};

/// One call. Each public member is a procedure, which reads its arguments and writes what follows its status.
class NfsCall {
  public:
    NfsCall(NfsExport& shared, XdrReader arguments) : mount_(shared.mount), folder_(shared.folder), in_(arguments) {}

    XdrWriter out;

    void getattr() { put_attributes(file()); }

    void setattr() {
        SharedFile target = file();
        apply(target, changes());
        put_change(target);
    }

    void lookup() {
        const Entry wanted = entry();
        const SharedFile found = folder_.find(wanted.folder, wanted.name);
        out.bytes(nfs_handle(mount_, found.id));
        put_present(found);
        put_present(wanted.folder);
    }

    /// Every user of the node has the rights of the cluster's owner.
    void access() {
        constexpr std::uint32_t reading = 0x01, writing = 0x1c, executing = 0x22;
        const SharedFile target = file();
        const auto may = [&](int mode) { return target.is(S_IFLNK) || ::access(target.path().c_str(), mode) == 0; };
        put_present(target);
        out.word(in_.word() & ((may(R_OK) ? reading : 0) | (may(X_OK) ? executing : 0) |
                               (!mount_.read_only && may(W_OK) ? writing : 0)));
    }

    void readlink() {
        const SharedFile link = file();
        std::string text(PATH_MAX, '\0');
        text.resize(or_file_error(::readlinkat(link.fd.get(), "", text.data(), text.size())));
        put_present(link);
        out.bytes(text);
    }

    void read() {
        const SharedFile source = file(true);
        const std::uint64_t offset = in_.wide();
        std::string data(std::min(in_.word(), nfs_block), '\0');
        data.resize(or_file_error(
            ::pread(SharedFolder::open(source, O_RDONLY).get(), data.data(), data.size(), static_cast<off_t>(offset))));
        put_present(source);
        out.word(data.size()).flag(offset + data.size() >= source.facts.stx_size).bytes(data);
    }

    void write() {
        constexpr std::uint32_t unstable = 0, file_sync = 2;
        SharedFile target = file(true);
        const auto offset = static_cast<off_t>(in_.wide());
        in_.word();  // the count, which the data has too
        const bool stable = in_.word() != unstable;
        const std::string_view data = in_.bytes();
        const Fd opened = SharedFolder::open(target, O_WRONLY);
        const auto written = or_file_error(::pwrite(opened.get(), data.data(), data.size(), offset));
        if (stable) or_file_error(::fsync(opened.get()));
        put_change(target);
        out.word(written).word(stable ? file_sync : unstable).wide(write_verifier());
    }

    void create() {
        constexpr std::uint32_t unchecked = 0, exclusive = 2;
        Entry made = entry();
        const std::uint32_t how = in_.word();
        Changes wanted = how == exclusive ? Changes() : changes();
        if (!Fd(::openat(made.in(), made.checked(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600))) {
            if (errno != EEXIST || how != unchecked) throw FileError{errno};
            wanted = {.size = wanted.size};
        }
        put_made(made, wanted);
    }

    void mkdir() {
        Entry made = entry();
        or_file_error(::mkdirat(made.in(), made.checked(), 0700));
        put_made(made, changes());
    }

    void symlink() {
        Entry made = entry();
        changes();
        or_file_error(::symlinkat(std::string(in_.bytes()).c_str(), made.in(), made.checked()));
        put_made(made, {});
    }

    void mknod() {
        Entry made = entry();
        const unsigned type = file_types.at(in_.word() - 1);
        if (type != S_IFSOCK && type != S_IFIFO) throw FileError{EPERM};
        or_file_error(::mknodat(made.in(), made.checked(), type | 0600, 0));
        put_made(made, changes());
    }

    void remove() { unlink(0); }
    void rmdir() { unlink(AT_REMOVEDIR); }

    void rename() {
        Entry from = entry(), to = entry();
        or_file_error(::renameat(from.in(), from.checked(), to.in(), to.checked()));
        folder_.find(to.folder, to.name);
        put_change(from.folder);
        put_change(to.folder);
    }

    void link() {
        SharedFile source = file();
        Entry made = entry();
        // It follows only the kernel's link to the descriptor.
        or_file_error(::linkat(AT_FDCWD, source.path().c_str(), made.in(), made.checked(), AT_SYMLINK_FOLLOW));
        put_present(folder_.find(made.folder, made.name));
        put_change(made.folder);
    }

    void readdir() { list(false); }
    void readdirplus() { list(true); }

    void fsstat() {
        const SharedFile any = file();
        struct statvfs space {};
        or_file_error(::fstatvfs(any.fd.get(), &space));
        put_present(any);
        for (const auto blocks : {space.f_blocks, space.f_bfree, space.f_bavail}) out.wide(blocks * space.f_frsize);
        out.wide(space.f_files).wide(space.f_ffree).wide(space.f_favail).word(0);
    }

    void fsinfo() {
        constexpr std::uint32_t page = 4096, has_links_and_times = 0x1b;
        put_present(file());
        out.word(nfs_block).word(nfs_block).word(page).word(nfs_block).word(nfs_block).word(page).word(nfs_block);
        out.wide(INT64_MAX).word(0).word(1).word(has_links_and_times);
    }

    void pathconf() {
        put_present(file());
        out.word(INT16_MAX).word(NAME_MAX).flag(true).flag(true).flag(false).flag(true);
    }

    void commit() {
        SharedFile target = file(true);
        or_file_error(::fsync(SharedFolder::open(target, O_RDONLY).get()));
        put_change(target);
        out.wide(write_verifier());
    }

  private:
    SharedFile file(bool is_open = false) {
        XdrReader handle(in_.bytes());
        if (handle.bytes() != mount_.id) throw FileError{EXDEV};
        return folder_.reach({handle.wide(), handle.wide()}, is_open);
    }

    Entry entry() { return {file(), std::string(in_.bytes())}; }

    /// A change of the owner is accepted and dropped, so that `tar` and `cp -a` work as root.
    Changes changes() {
        constexpr std::uint32_t servers_time = 1, clients_time = 2;
        Changes wanted;
        if (in_.word() != 0) wanted.mode = in_.word();
        for (int owner = 0; owner < 2; ++owner) {
            if (in_.word() != 0) in_.word();
        }
        if (in_.word() != 0) wanted.size = in_.wide();
        for (timespec& time : wanted.times) {
            const std::uint32_t how = in_.word();
            if (how == servers_time) time.tv_nsec = UTIME_NOW;
            if (how == clients_time) time = {in_.word(), in_.word()};
        }
        return wanted;
    }

    void apply(SharedFile& target, const Changes& wanted) {
        if (wanted.size) or_file_error(::ftruncate(SharedFolder::open(target, O_WRONLY).get(), *wanted.size));
        if (wanted.mode && !target.is(S_IFLNK)) {
            const mode_t allowed = ACCESSPERMS | S_ISVTX | (target.is(S_IFDIR) ? S_ISGID : 0);
            or_file_error(::chmod(target.path().c_str(), *wanted.mode & allowed));
        }
        // Whoever may write a file may set both its times to now. Any other choice takes its owner.
        const auto& [accessed, modified] = wanted.times;
        const bool is_touch =
            modified.tv_nsec == UTIME_NOW && (accessed.tv_nsec == UTIME_NOW || accessed.tv_nsec == UTIME_OMIT);
        if (!target.is(S_IFLNK))
            or_file_error(::utimensat(AT_FDCWD, target.path().c_str(), is_touch ? nullptr : wanted.times.data(), 0));
    }

    void unlink(int flags) {
        Entry gone = entry();
        const SharedFile was = folder_.find(gone.folder, gone.name);
        or_file_error(::unlinkat(gone.in(), gone.checked(), flags));
        if (was.is(S_IFDIR) || was.facts.stx_nlink == 1) folder_.forget(was.id);
        put_change(gone.folder);
    }

    void list(bool with_attributes) {
        constexpr std::size_t longest_entry = 512;
        const SharedFile listed = file();
        const std::uint64_t start = in_.wide();
        in_.wide();  // the verifier; the host's positions stay good
        if (with_attributes) in_.word();
        const std::size_t room = std::min(in_.word(), nfs_block);
        put_present(listed);
        out.wide(0);
        const bool at_end = SharedFolder::list(listed, start, [&](const dirent& entry) {
            if (out.message.size() + longest_entry > room) return false;
            try {
                const SharedFile found = folder_.find(listed, entry.d_name);
                out.flag(true).wide(number_of(found)).bytes(entry.d_name).wide(entry.d_off);
                if (with_attributes) put_present(found).flag(true).bytes(nfs_handle(mount_, found.id));
            } catch (const FileError& error) {
                if (error.number != ENOENT) throw;
            }
            return true;
        });
        out.flag(false).flag(at_end);
    }

    /// The folder itself keeps its number even if the host replaces it.
    static std::uint64_t number_of(const SharedFile& known) {
        return known.id == FileId() ? INT32_MAX : known.id.inode;
    }

    void put_time(const statx_timestamp& time) { out.word(time.tv_sec).word(time.tv_nsec); }

    XdrWriter& put_attributes(const SharedFile& known) {
        const struct statx& facts = known.facts;
        out.word(std::find(file_types.begin(), file_types.end(), facts.stx_mode & S_IFMT) - file_types.begin() + 1);
        out.word(facts.stx_mode & ALLPERMS).word(facts.stx_nlink).word(facts.stx_uid).word(facts.stx_gid);
        out.wide(facts.stx_size).wide(facts.stx_blocks * S_BLKSIZE).wide(0);
        out.wide(XdrReader(mount_.id).wide()).wide(number_of(known));
        for (const auto& time : {facts.stx_atime, facts.stx_mtime, facts.stx_ctime}) put_time(time);
        return out;
    }

    XdrWriter& put_present(const SharedFile& known) {
        out.flag(true);
        return put_attributes(known);
    }

    /// With the state before, by which the guest tells its own changes from the host's.
    void put_change(SharedFile& changed) {
        out.flag(true).wide(changed.facts.stx_size);
        put_time(changed.facts.stx_mtime);
        put_time(changed.facts.stx_ctime);
        changed.look_again();
        put_present(changed);
    }

    void put_made(Entry& made, const Changes& wanted) {
        SharedFile found = folder_.find(made.folder, made.name);
        apply(found, wanted);
        found.look_again();
        out.flag(true).bytes(nfs_handle(mount_, found.id));
        put_present(found);
        put_change(made.folder);
    }

    const Mount& mount_;
    SharedFolder& folder_;
    XdrReader in_;
};

struct NfsProcedure {
    void (NfsCall::*run)();
    int optional_parts;  // which a failure's answer must mark as absent
    bool writes = false;
};

constexpr std::array<NfsProcedure, nfs_procedure_count> nfs_procedures{{{},
                                                                        {&NfsCall::getattr, 0},
                                                                        {&NfsCall::setattr, 2, true},
                                                                        {&NfsCall::lookup, 1},
                                                                        {&NfsCall::access, 1},
                                                                        {&NfsCall::readlink, 1},
                                                                        {&NfsCall::read, 1},
                                                                        {&NfsCall::write, 2, true},
                                                                        {&NfsCall::create, 2, true},
                                                                        {&NfsCall::mkdir, 2, true},
                                                                        {&NfsCall::symlink, 2, true},
                                                                        {&NfsCall::mknod, 2, true},
                                                                        {&NfsCall::remove, 2, true},
                                                                        {&NfsCall::rmdir, 2, true},
                                                                        {&NfsCall::rename, 4, true},
                                                                        {&NfsCall::link, 3, true},
                                                                        {&NfsCall::readdir, 1},
                                                                        {&NfsCall::readdirplus, 1},
                                                                        {&NfsCall::fsstat, 1},
                                                                        {&NfsCall::fsinfo, 1},
                                                                        {&NfsCall::pathconf, 1},
                                                                        {&NfsCall::commit, 2}}};

}  // namespace

std::string nfs_handle(const Mount& mount, const FileId& file) {
    return XdrWriter().bytes(mount.id).wide(file.inode).wide(file.born).message;
}

std::string answer_nfs(std::uint32_t procedure, XdrReader arguments, const NfsExports& exports) {
    const NfsProcedure& wanted = nfs_procedures.at(procedure);
    try {
        // Every procedure begins with a handle.
        const auto found = exports.find(XdrReader(XdrReader(arguments).bytes()).bytes());
        if (found == exports.end()) throw FileError{ESTALE};
        NfsExport& shared = *found->second;
        if (wanted.writes && shared.mount.read_only) throw FileError{EROFS};
        const std::scoped_lock lock(shared.guard);
        NfsCall call(shared, arguments);
        call.out.word(0);
        (call.*wanted.run)();
        return std::move(call.out.message);
    } catch (const FileError& error) {
        XdrWriter failure;
        failure.word(status_of(error.number));
        for (int part = 0; part < wanted.optional_parts; ++part) failure.flag(false);
        return failure.message;
    }
}

}  // namespace kci
