#pragma once

#include <memory>

#include "model/host_links.hpp"
#include "sharing/shared_folder.hpp"
#include "sharing/xdr.hpp"

namespace kci {

/// The most that one call reads or writes, and the most that one message holds.
inline constexpr std::uint32_t nfs_block = MiB, longest_nfs_message = nfs_block + 4 * KiB;
inline constexpr std::uint32_t nfs_lease_seconds = 90;

/// Those that no `errno` stands for. A FileError may carry them too.
enum NfsStatus {
    nfs_denied = 10010,
    nfs_no_handle = 10020,
    nfs_other_minor_version = 10021,
    nfs_stale_client = 10022,
    nfs_old_state = 10024,
    nfs_bad_state = 10025,
    nfs_not_a_file = 10029,
    nfs_unknown_attribute = 10032,
    nfs_bad_session = 10052,
    nfs_bad_slot = 10053,
    nfs_reply_too_long = 10066,
    nfs_no_session = 10071,
};

struct NfsExport {
    explicit NfsExport(const Mount& given) : mount(given), folder(given.host) {}

    const Mount mount;
    SharedFolder folder;
};
/// By their mounts' ids.
using NfsExports = std::map<std::string, std::shared_ptr<NfsExport>, std::less<>>;

inline std::string nfs_handle(std::string_view mount_id, const FileId& file) {
    return XdrWriter().bytes(mount_id).wide(file.inode).wide(file.born).message;
}

inline std::string_view mount_id_in(const std::string& handle) { return XdrReader(handle).bytes(); }

inline FileId file_id_in(const std::string& handle) {
    XdrReader parts(handle);
    parts.bytes();
    return {parts.wide(), parts.wide()};
}

}  // namespace kci
