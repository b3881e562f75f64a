#include "vm/disk.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "system/process.hpp"

namespace kci {

namespace {

std::string digest_blocks(const fs::path& from, const std::function<void(off_t, std::string_view)>& take) {
    constexpr off_t block = 64 * KiB;
    static const std::string zeros(block, '\0');
    const Fd source = open_file(from, O_RDONLY);
    Sha256 digest;
    digest.add(std::to_string(fs::file_size(from)));
    std::string buffer(block, '\0');
    for (off_t at = 0; (at = ::lseek(source.get(), at, SEEK_DATA)) >= 0; at += block) {
        throw_if_interrupted();
        at -= at % block;
        const ssize_t got = ::pread(source.get(), buffer.data(), block, at);
        if (got < 0) fail_errno("read", from);
        const std::string_view data(buffer.data(), static_cast<std::size_t>(got));
        if (zeros.starts_with(data)) continue;
        digest.add(fmt::format("@{}:", at));
        digest.add(data);
        take(at, data);
    }
    if (errno != ENXIO) fail_errno("read", from);
    return digest.hex();
}

}  // namespace

std::string disk_digest(const fs::path& disk) {
    return digest_blocks(disk, [](off_t, std::string_view) {});
}

std::string copy_disk(const fs::path& from, const fs::path& to) {
    create_sparse_file(to, fs::file_size(from));
    const Fd target = open_file(to, O_WRONLY);
    return digest_blocks(from, [&](off_t at, std::string_view data) {
        ::lseek(target.get(), at, SEEK_SET);
        write_all(target.get(), data, to);
    });
}

void create_overlay(const fs::path& disk, const std::string& backing) {
    run_checked({.argv = {"qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", backing, disk.filename()},
                 .directory = disk.parent_path()});
    fs::permissions(disk, fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace kci
