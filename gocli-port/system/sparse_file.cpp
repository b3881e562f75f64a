#include "system/sparse_file.hpp"

#include <fcntl.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {
namespace {

constexpr off_t page_bytes = 4 * KiB;

}  // namespace

void read_extents(const fs::path& file, const std::function<void(std::uint64_t, std::string_view)>& take) {
    const Fd source = open_file(file, O_RDONLY);
    std::string buffer(256 * KiB, '\0');
    for (off_t at = 0; (at = ::lseek(source.get(), at, SEEK_DATA)) >= 0;) {
        const off_t end = (::lseek(source.get(), at, SEEK_HOLE) + page_bytes - 1) / page_bytes * page_bytes;
        for (at -= at % page_bytes; at < end;) {
            throw_if_interrupted();
            const off_t wanted = std::min<off_t>(end - at, std::ssize(buffer));
            const ssize_t got = ::pread(source.get(), buffer.data(), wanted, at);
            if (got < 0) fail_errno("read", file);
            take(at, {buffer.data(), static_cast<std::size_t>(got)});
            at += wanted;
        }
    }
    if (errno != ENXIO) fail_errno("read", file);
}

std::string quick_checksum(const fs::path& file) {
    static const std::string zeros(page_bytes, '\0');
    std::uint64_t sum = fs::file_size(file);
    read_extents(file, [&](std::uint64_t offset, std::string_view data) {
        for (std::size_t at = 0; at < data.size(); at += page_bytes) {
            const std::string_view page = data.substr(at, page_bytes);
            if (zeros.starts_with(page)) continue;
            const std::array<std::uint64_t, 3> link{sum, offset + at, XXH3_64bits(page.data(), page.size())};
            sum = XXH3_64bits(link.data(), sizeof link);
        }
    });
    return fmt::format("{:016x}", sum);
}

void write_at(const Fd& file, std::uint64_t offset, std::string_view data, const fs::path& name) {
    ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
    write_all(file.get(), data, name);
}

void copy_sparse_file(const fs::path& from, const fs::path& to) {
    fs::remove(to);
    create_sparse_file(to, fs::file_size(from));
    const Fd target = open_file(to, O_WRONLY);
    read_extents(from, [&](std::uint64_t offset, std::string_view data) { write_at(target, offset, data, to); });
}

void link_sparse_file(const fs::path& from, const fs::path& to) {
    make_private_directory(to.parent_path());
    fs::remove(to);
    std::error_code not_linkable;
    fs::create_hard_link(from, to, not_linkable);
    if (not_linkable) copy_sparse_file(from, to);
}

Strings files_under(const fs::path& tree) {
    Strings names;
    for (const auto& entry : fs::recursive_directory_iterator(tree)) {
        if (entry.is_regular_file()) names.push_back(entry.path().lexically_relative(tree));
    }
    std::sort(names.begin(), names.end());
    return names;
}

void link_tree(const fs::path& from, const fs::path& to) {
    for (const auto& name : files_under(from)) link_sparse_file(from / name, to / name);
}

void link_whole_tree(const fs::path& from, const fs::path& to) {
    StagedDirectory staged(to);
    link_tree(from, staged.path());
    staged.commit();
}

}  // namespace kci
