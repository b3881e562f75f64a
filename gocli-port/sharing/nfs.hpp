#pragma once

#include <mutex>

#include "model/host_links.hpp"
#include "sharing/shared_folder.hpp"
#include "sharing/xdr.hpp"

/// Version 3 of NFS, as RFC 1813 has it. It keeps no state for a client, so a guest that was saved, copied or
/// restored goes on with its open files.
namespace kci {

/// The most that one call reads or writes.
inline constexpr std::uint32_t nfs_block = MiB;
inline constexpr std::uint32_t nfs_procedure_count = 22;

struct NfsExport {
    explicit NfsExport(const Mount& given) : mount(given), folder(given.host) {}

    const Mount mount;
    std::mutex guard;  // of `folder`
    SharedFolder folder;
};
/// By their mounts' ids.
using NfsExports = std::map<std::string, std::shared_ptr<NfsExport>, std::less<>>;

std::string nfs_handle(const Mount& mount, const FileId& file);

/// The encoded result of a procedure other than 0.
std::string answer_nfs(std::uint32_t procedure, XdrReader arguments, const NfsExports& exports);

}  // namespace kci
