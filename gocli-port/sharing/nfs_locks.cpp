#include "sharing/nfs_files.hpp"

namespace kci {
namespace {

short read_lock_type(XdrReader& in) { return in.word() % 2 == 1 ? F_RDLCK : F_WRLCK; }

struct flock read_range(XdrReader& in, short type) {
    const std::uint64_t start = in.wide(), length = in.wide();
    if (start > INT64_MAX) throw FileError{EINVAL};
    const bool is_to_the_end = length > INT64_MAX - start;
    return {type, SEEK_SET, static_cast<off_t>(start), is_to_the_end ? 0 : static_cast<off_t>(length)};
}

}  // namespace

/// For writing too where it can be, since the same owner may ask for a write lock later.
Fd NfsFiles::open_for_locks() {
    Fd readable = SharedFolder::open(file(true), O_RDONLY);
    Fd writable(shared().mount.read_only ? -1 : ::open(file().path().c_str(), O_RDWR | O_CLOEXEC));
    return std::move(writable ? writable : readable);
}

bool NfsFiles::is_free(const Fd& opened, struct flock range) {
    or_file_error(::fcntl(opened.get(), F_OFD_GETLK, &range));
    if (range.l_type == F_UNLCK) return true;
    out_.wide(range.l_start).wide(range.l_len == 0 ? UINT64_MAX : range.l_len);
    out_.word(range.l_type == F_RDLCK ? 1 : 2).wide(0).bytes("");
    return false;
}

void NfsFiles::lock() {
    const short type = read_lock_type(in_);
    in_.word();  // whether it had the lock before, which gives it no right here
    struct flock range = read_range(in_, type);
    const bool names_the_owner = in_.word() != 0;
    if (names_the_owner) in_.word();
    const StateId named = StateId::read(in_);
    in_.word();
    const auto holder = names_the_owner ? read_holder() : NfsClient::Holder();
    FileLocks* held = names_the_owner ? client_.locks_of(holder) : &client_.locks_named(handle(), named);
    Fd fresh = held == nullptr ? open_for_locks() : Fd();
    const Fd& opened = held == nullptr ? fresh : held->file;
    while (::fcntl(opened.get(), F_OFD_SETLK, &range) != 0) {
        if (errno != EAGAIN) throw FileError{errno == EBADF ? EACCES : errno};
        if (!is_free(opened, range)) throw FileError{nfs_denied};
    }
    if (held == nullptr) held = &client_.add_locks(holder, std::move(fresh));
    ++held->id.changes;
    held->id.put(out_);
}

void NfsFiles::test_lock() {
    const struct flock range = read_range(in_, read_lock_type(in_));
    const FileLocks* held = client_.locks_of(read_holder());
    if (!(held != nullptr ? is_free(held->file, range) : is_free(SharedFolder::open(file(true), O_RDONLY), range)))
        throw FileError{nfs_denied};
}

void NfsFiles::unlock() {
    in_.wide();  // the type and the sequence number
    FileLocks& held = client_.locks_named(handle(), StateId::read(in_));
    struct flock range = read_range(in_, F_UNLCK);
    or_file_error(::fcntl(held.file.get(), F_OFD_SETLK, &range));
    ++held.id.changes;
    held.id.put(out_);
}

}  // namespace kci
