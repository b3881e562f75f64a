#include "sharing/nfs_attributes.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <climits>

namespace kci {
namespace {

enum Attribute : std::uint8_t {
    supported,
    type,
    handle_expiry,
    change,
    size,
    has_links,
    has_symlinks,
    has_named_attributes,
    file_system,
    unique_handles,
    lease,
    listing_error,
    handle = 19,
    file_number,
    files_available,
    files_free,
    files_total,
    max_file_size = 27,
    most_links,
    max_name,
    longest_read,
    longest_write,
    mode = 33,
    links = 35,
    owner,
    group,
    raw_device = 41,
    space_available,
    space_free,
    space_total,
    space_used,
    accessed = 47,
    set_accessed,
    time_step = 51,
    changed,
    modified,
    set_modified,
    covered_file_number,
    settable_at_creation = 75,
};

AttributeSet set_of(std::initializer_list<std::pair<Attribute, Attribute>> ranges) {
    AttributeSet found;
    for (const auto& [first, last] : ranges) {
        for (std::size_t one = first; one <= last; ++one) found.set(one);
    }
    return found;
}

const AttributeSet only_settable = set_of({{set_accessed, set_accessed}, {set_modified, set_modified}});
const AttributeSet settable = only_settable | set_of({{size, size}, {mode, mode}, {owner, group}});
const AttributeSet of_space = set_of({{files_available, files_total}, {space_available, space_total}});
const AttributeSet known = set_of({{supported, listing_error},
                                   {handle, files_total},
                                   {max_file_size, longest_write},
                                   {mode, mode},
                                   {links, group},
                                   {raw_device, space_used},
                                   {accessed, set_accessed},
                                   {time_step, covered_file_number},
                                   {settable_at_creation, settable_at_creation}});

XdrWriter& put_time(XdrWriter& out, const statx_timestamp& time) { return out.wide(time.tv_sec).word(time.tv_nsec); }

XdrWriter& put_value(XdrWriter& out, Attribute which, std::string_view mount_id, const SharedFile& file,
                     const struct statvfs& space) {
    const struct statx& facts = file.facts;
    // clang-format off
    switch (which) {
        case supported: put_attribute_set(out, known); return out;
        case settable_at_creation: put_attribute_set(out, settable); return out;
        case type: return out.word(std::ranges::find(nfs_file_types, facts.stx_mode & S_IFMT) - nfs_file_types.begin() + 1);
        case change: return out.wide(version_of(file));
        case size: return out.wide(facts.stx_size);
        case has_links: case has_symlinks: case unique_handles: return out.flag(true);
        case file_system: return out.wide(XdrReader(mount_id).wide()).wide(0);
        case lease: return out.word(nfs_lease_seconds);
        case handle: return out.bytes(nfs_handle(mount_id, file.id));
        // The folder itself keeps its number even if the host replaces it.
        case file_number: case covered_file_number: return out.wide(file.id == FileId() ? INT32_MAX : file.id.inode);
        case files_available: return out.wide(space.f_favail);
        case files_free: return out.wide(space.f_ffree);
        case files_total: return out.wide(space.f_files);
        case max_file_size: return out.wide(INT64_MAX);
        case most_links: return out.word(INT16_MAX);
        case max_name: return out.word(NAME_MAX);
        case longest_read: case longest_write: return out.wide(nfs_block);
        case mode: return out.word(facts.stx_mode & ALLPERMS);
        case links: return out.word(facts.stx_nlink);
        case owner: return out.bytes(std::to_string(facts.stx_uid));
        case group: return out.bytes(std::to_string(facts.stx_gid));
        case raw_device: return out.wide(0);
        case space_available: return out.wide(space.f_bavail * space.f_frsize);
        case space_free: return out.wide(space.f_bfree * space.f_frsize);
        case space_total: return out.wide(space.f_blocks * space.f_frsize);
        case space_used: return out.wide(facts.stx_blocks * S_BLKSIZE);
        case accessed: return put_time(out, facts.stx_atime);
        case changed: return put_time(out, facts.stx_ctime);
        case modified: return put_time(out, facts.stx_mtime);
        case time_step: return out.wide(0).word(1);
        default: return out.word(0);
    }
    // clang-format on
}

timespec read_time(XdrReader& in) {
    const bool is_given = in.word() != 0;
    return is_given ? timespec{static_cast<time_t>(in.wide()), in.word()} : timespec{0, UTIME_NOW};
}

}  // namespace

AttributeSet read_attribute_set(XdrReader& in) {
    AttributeSet found;
    for (std::size_t count = in.word(), word = 0; word < count; ++word) found |= AttributeSet(in.word()) << (32 * word);
    return found;
}

void put_attribute_set(XdrWriter& out, const AttributeSet& attributes) {
    out.word(attributes.size() / 32);
    for (std::size_t bit = 0; bit < attributes.size(); bit += 32)
        out.word((attributes >> bit & AttributeSet(UINT32_MAX)).to_ulong());
}

void put_attributes(XdrWriter& out, const AttributeSet& wanted, std::string_view mount_id, const SharedFile& file) {
    const AttributeSet given = wanted & known & ~only_settable;
    struct statvfs space {};
    if ((given & of_space).any() && file.fd) or_file_error(::fstatvfs(file.fd.get(), &space));
    XdrWriter values;
    for (std::size_t one = 0; one < given.size(); ++one) {
        if (given[one]) put_value(values, static_cast<Attribute>(one), mount_id, file, space);
    }
    put_attribute_set(out, given);
    out.bytes(values.message);
}

std::uint64_t version_of(const SharedFile& file) {
    return file.facts.stx_ctime.tv_sec * 1'000'000'000ULL + file.facts.stx_ctime.tv_nsec;
}

AttributeChanges AttributeChanges::read(XdrReader& in) {
    AttributeChanges wanted{read_attribute_set(in)};
    if ((wanted.named & ~settable).any()) throw FileError{nfs_unknown_attribute};
    XdrReader values(in.bytes());
    if (wanted.named[Attribute::size]) wanted.size = values.wide();
    if (wanted.named[Attribute::mode]) wanted.mode = values.word();
    if (wanted.named[owner]) values.bytes();
    if (wanted.named[group]) values.bytes();
    if (wanted.named[set_accessed]) wanted.times[0] = read_time(values);
    if (wanted.named[set_modified]) wanted.times[1] = read_time(values);
    return wanted;
}

void AttributeChanges::apply(const SharedFile& target) const {
    if (size) or_file_error(::ftruncate(SharedFolder::open(target, O_WRONLY).get(), *size));
    if (target.is(S_IFLNK)) return;
    const mode_t allowed = ACCESSPERMS | S_ISVTX | (target.is(S_IFDIR) ? S_ISGID : 0);
    if (mode) or_file_error(::chmod(target.path().c_str(), *mode & allowed));
    // Whoever may write a file may set both its times to now. Any other choice takes its owner.
    const bool is_touch =
        times[1].tv_nsec == UTIME_NOW && (times[0].tv_nsec == UTIME_NOW || times[0].tv_nsec == UTIME_OMIT);
    or_file_error(::utimensat(AT_FDCWD, target.path().c_str(), is_touch ? nullptr : times.data(), 0));
}

}  // namespace kci
