#include "sharing/nfs_files.hpp"

#include <climits>

#include "system/waiting.hpp"

namespace kci {
namespace {

const std::string empty_root_id(8, '\0');
const std::string empty_root = nfs_handle(empty_root_id, {});

/// When it changes, the guest sends again what it has not committed.
std::uint64_t write_verifier() {
    static const std::uint64_t chosen = random_number();
    return chosen;
}

/// A folder's versions around a change, by which the guest tells its own changes from the host's.
void put_change(XdrWriter& out, SharedFile& folder) {
    const std::uint64_t before = version_of(folder);
    folder.look_again();
    // The host's clock is coarse, and the guest takes two equal versions for no change.
    out.flag(true).wide(before == version_of(folder) ? before - 1 : before).wide(version_of(folder));
}

/// Every user of the node has the rights of the cluster's owner.
bool may(const SharedFile& file, int mode) { return file.is(S_IFLNK) || ::access(file.path().c_str(), mode) == 0; }

/// NFS keeps 1 and 2 for itself. The largest positions are hashes, of which the last must not overflow.
constexpr std::uint64_t large_position = 1ULL << 62;
std::uint64_t cookie_of(std::uint64_t position) { return position < large_position ? position + 2 : position; }
std::uint64_t position_of(std::uint64_t cookie) { return cookie > 2 && cookie < large_position ? cookie - 2 : cookie; }

}  // namespace

void NfsFiles::go_to(std::string handle) {
    current_ = std::move(handle);
    file_.reset();
}

void NfsFiles::enter(SharedFile found) {
    current_ = nfs_handle(shared().mount.id, found.id);
    file_ = std::move(found);
}

const std::string& NfsFiles::handle() const {
    if (current_.empty()) throw FileError{nfs_no_handle};
    return current_;
}

NfsExport& NfsFiles::shared() const {
    const auto found = exports_.find(mount_id_in(handle()));
    if (found == exports_.end()) throw FileError{current_ == empty_root ? EACCES : ESTALE};
    return *found->second;
}

SharedFile& NfsFiles::file(bool is_open) {
    try {
        if (!file_) file_ = shared().folder.reach(file_id_in(handle()), is_open || client_.has_open(current_));
        return *file_;
    } catch (const FileError& error) {
        if (error.number == ESTALE) client_.forget_opens(current_);
        throw;
    }
}

SharedFile NfsFiles::saved_file() const {
    if (saved_.empty()) throw FileError{nfs_no_handle};
    if (mount_id_in(saved_) != shared().mount.id) throw FileError{EXDEV};
    return shared().folder.reach(file_id_in(saved_));
}

void NfsFiles::require_writable() const {
    if (shared().mount.read_only) throw FileError{EROFS};
}

NfsClient::Holder NfsFiles::read_holder() {
    in_.wide();  // the client's number
    const std::string_view owner = in_.bytes();
    if (owner.size() > KiB) throw FileError{EINVAL};
    return {handle(), std::string(owner)};
}

void NfsFiles::put_root() {
    go_to(empty_root);
    for (const auto& [id, one] : exports_) {
        if (one->mount.is_nfs_export()) go_to(nfs_handle(id, {}));
    }
}

void NfsFiles::put_handle() {
    const std::string given(in_.bytes());
    // Such as one from the node's own server, whose place we have taken.
    if (breakage_of([&] { go_to(nfs_handle(mount_id_in(given), file_id_in(given))); })) throw FileError{ESTALE};
}

void NfsFiles::lookup() {
    const std::string name = read_name();
    const bool is_root = handle() == empty_root || (shared().mount.is_nfs_export() && file_id_in(current_) == FileId());
    if (is_root && exports_.contains(name) && name != mount_id_in(current_)) return go_to(nfs_handle(name, {}));
    if (current_ == empty_root) throw FileError{ENOENT};
    enter(shared().folder.find(file(), name));
}

void NfsFiles::access() {
    constexpr std::uint32_t reading = 0x01, writing = 0x1c, executing = 0x22;
    const std::uint32_t asked = in_.word() & (reading | writing | executing);
    const std::uint32_t granted = handle() == empty_root
                                      ? executing
                                      : (may(file(), R_OK) ? reading : 0) | (may(file(), X_OK) ? executing : 0) |
                                            (!shared().mount.read_only && may(file(), W_OK) ? writing : 0);
    out_.word(asked).word(asked & granted);
}

void NfsFiles::get_attributes() {
    const AttributeSet wanted = read_attribute_set(in_);
    if (handle() == empty_root)
        return put_attributes(out_, wanted, empty_root_id,
                              {.fd = Fd(), .facts = {.stx_nlink = 2, .stx_mode = S_IFDIR | 0111}});
    file().look_again();
    put_attributes(out_, wanted, shared().mount.id, file());
}

void NfsFiles::set_attributes() {
    try {
        StateId::read(in_);
        const auto wanted = AttributeChanges::read(in_);
        require_writable();
        wanted.apply(file());
        put_attribute_set(out_, wanted.named);
    } catch (const FileError&) {
        put_attribute_set(out_, {});
        throw;
    }
}

void NfsFiles::read_link() {
    std::string text(PATH_MAX, '\0');
    text.resize(or_file_error(::readlinkat(file().fd.get(), "", text.data(), text.size())));
    out_.bytes(text);
}

void NfsFiles::list() {
    constexpr std::size_t longest_entry = KiB;
    const std::uint64_t start = position_of(in_.wide());
    in_.wide();  // the verifier; the host's positions stay good
    in_.word();  // a hint
    const std::size_t room = std::min(in_.word(), nfs_block);
    const AttributeSet wanted = read_attribute_set(in_);
    XdrWriter entries;
    const bool at_end = SharedFolder::list(file(), start, [&](const dirent& entry) {
        const std::string name = entry.d_name;
        if (entries.message.size() + longest_entry > room) return false;
        if (name == "." || name == "..") return true;
        try {
            const SharedFile found = shared().folder.find(file(), name);
            put_attributes(entries.flag(true).wide(cookie_of(entry.d_off)).bytes(name), wanted, shared().mount.id,
                           found);
        } catch (const FileError& error) {
            if (error.number != ENOENT) throw;
        }
        return true;
    });
    out_.wide(0).message += entries.flag(false).flag(at_end).message;
}

void NfsFiles::create() {
    const unsigned type = nfs_file_types.at(in_.word() - 1);
    if (type == S_IFREG || type == S_IFBLK || type == S_IFCHR) throw FileError{EPERM};
    const std::string target(type == S_IFLNK ? in_.bytes() : ""), name = read_name();
    const auto wanted = AttributeChanges::read(in_);
    require_writable();
    const int folder = file().fd.get();
    or_file_error(type == S_IFLNK   ? ::symlinkat(target.c_str(), folder, name.c_str())
                  : type == S_IFDIR ? ::mkdirat(folder, name.c_str(), 0700)
                                    : ::mknodat(folder, name.c_str(), type | 0600, 0));
    SharedFile made = shared().folder.find(file(), name);
    wanted.apply(made);
    put_change(out_, file());
    put_attribute_set(out_, wanted.named);
    enter(std::move(made));
}

void NfsFiles::link() {
    const std::string name = read_name();
    require_writable();
    // It follows only the kernel's link to the descriptor.
    or_file_error(::linkat(AT_FDCWD, saved_file().path().c_str(), file().fd.get(), name.c_str(), AT_SYMLINK_FOLLOW));
    shared().folder.find(file(), name);
    put_change(out_, file());
}

void NfsFiles::rename() {
    const std::string old_name = read_name(), new_name = read_name();
    require_writable();
    SharedFile from = saved_file();
    or_file_error(::renameat(from.fd.get(), old_name.c_str(), file().fd.get(), new_name.c_str()));
    shared().folder.find(file(), new_name);
    put_change(out_, from);
    put_change(out_, file());
}

void NfsFiles::remove() {
    const std::string name = read_name();
    require_writable();
    const SharedFile was = shared().folder.find(file(), name);
    or_file_error(::unlinkat(file().fd.get(), name.c_str(), was.is(S_IFDIR) ? AT_REMOVEDIR : 0));
    if (was.is(S_IFDIR) || was.facts.stx_nlink == 1) shared().folder.forget(was.id);
    put_change(out_, file());
}

bool NfsFiles::enter_for_opening(const std::string& name, bool may_make, bool must_make, XdrWriter& change) {
    const int folder = file().fd.get();
    const bool is_wanted = must_make || (may_make && ::faccessat(folder, name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0);
    if (is_wanted) require_writable();
    const Fd made(is_wanted ? ::openat(folder, name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600) : -1);
    if (is_wanted && !made && (errno != EEXIST || must_make)) throw FileError{errno};
    made ? put_change(change, file()) : void(change.flag(true).wide(version_of(file())).wide(version_of(file())));
    enter(shared().folder.find(file(), name));
    return static_cast<bool>(made);
}

void NfsFiles::open() {
    enum Making : std::uint8_t { unchecked, guarded, exclusive, exclusive_with_attributes };
    enum Claim : std::uint8_t { by_name, as_before, by_handle = 4 };
    constexpr std::uint32_t reading = 1, writing = 2, has_posix_locks = 4, no_delegation = 0;
    in_.word();  // a sequence number, which sessions have replaced
    const std::uint32_t purpose = in_.word();
    in_.word();  // what it denies to others, which is nothing on Linux
    const std::string owner = read_holder().second;
    const bool may_make = in_.word() != 0;
    const std::uint32_t how = may_make ? in_.word() : std::uint32_t{unchecked};
    if (how >= exclusive) in_.wide();
    AttributeChanges wanted = may_make && how != exclusive ? AttributeChanges::read(in_) : AttributeChanges();
    const std::uint32_t claim = in_.word();
    if (claim != by_name && claim != as_before && claim != by_handle) throw FileError{EOPNOTSUPP};
    if (claim == as_before) in_.word();

    XdrWriter change;
    const bool is_new = claim == by_name && enter_for_opening(read_name(), may_make, how != unchecked, change);
    if (claim != by_name) change.flag(false).wide(0).wide(0);
    if (!file(claim == as_before).is(S_IFREG)) throw FileError{file().is(S_IFDIR) ? EISDIR : int{nfs_not_a_file}};
    if (!is_new) wanted = {.size = wanted.size};
    if ((purpose & writing) != 0 || wanted.size) require_writable();
    const int rights = ((purpose & reading) != 0 ? R_OK : 0) | ((purpose & writing) != 0 ? W_OK : 0);
    if (!is_new && claim != as_before && !may(file(), rights)) throw FileError{EACCES};
    wanted.apply(file());
    client_.open({current_, owner}).put(out_);
    out_.message += change.word(has_posix_locks).message;
    put_attribute_set(out_, wanted.named);
    out_.word(no_delegation);
}

void NfsFiles::reduce_open() {
    const StateId named = StateId::read(in_);
    in_.word();  // the sequence number
    in_.wide();  // what it still does and denies
    client_.reduce_open(handle(), named, true).put(out_);
}

void NfsFiles::close() {
    in_.word();  // the sequence number
    client_.reduce_open(handle(), StateId::read(in_), false).put(out_);
}

void NfsFiles::read() {
    StateId::read(in_);
    const std::uint64_t offset = in_.wide();
    std::string data(std::min(in_.word(), nfs_block), '\0');
    data.resize(or_file_error(
        ::pread(SharedFolder::open(file(true), O_RDONLY).get(), data.data(), data.size(), static_cast<off_t>(offset))));
    out_.flag(offset + data.size() >= file().facts.stx_size).bytes(data);
}

void NfsFiles::write() {
    constexpr std::uint32_t unstable = 0, file_sync = 2;
    StateId::read(in_);
    const auto offset = static_cast<off_t>(in_.wide());
    const bool stable = in_.word() != unstable;
    const std::string_view data = in_.bytes();
    require_writable();
    const Fd opened = SharedFolder::open(file(true), O_WRONLY);
    const auto written = or_file_error(::pwrite(opened.get(), data.data(), data.size(), offset));
    if (stable) or_file_error(::fsync(opened.get()));
    out_.word(written).word(stable ? file_sync : unstable).wide(write_verifier());
}

void NfsFiles::commit() {
    in_.wide();  // the range
    in_.word();
    or_file_error(::fsync(SharedFolder::open(file(true), O_RDONLY).get()));
    out_.wide(write_verifier());
}

}  // namespace kci
