#pragma once

#include <array>
#include <bitset>

#include "sharing/nfs_export.hpp"

/// A file's attributes, as NFS reads and sets them.
namespace kci {

/// In the order of NFS's numbers, from 1.
inline constexpr std::array<unsigned, 7> nfs_file_types{S_IFREG, S_IFDIR, S_IFBLK, S_IFCHR, S_IFLNK, S_IFSOCK, S_IFIFO};

using AttributeSet = std::bitset<96>;
AttributeSet read_attribute_set(XdrReader& in);
void put_attribute_set(XdrWriter& out, const AttributeSet& attributes);

/// Those of `wanted` that we have.
void put_attributes(XdrWriter& out, const AttributeSet& wanted, std::string_view mount_id, const SharedFile& file);
/// By it a guest tells whether its cache is still good.
std::uint64_t version_of(const SharedFile& file);

struct AttributeChanges {
    AttributeSet named;
    std::optional<mode_t> mode;
    std::optional<off_t> size;
    std::array<timespec, 2> times{{{0, UTIME_OMIT}, {0, UTIME_OMIT}}};

    /// A change of the owner is accepted and dropped, so that `tar` and `cp -a` work as root.
    static AttributeChanges read(XdrReader& in);
    void apply(const SharedFile& target) const;
};

}  // namespace kci
