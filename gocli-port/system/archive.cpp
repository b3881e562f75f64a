#include "system/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

std::string problem(archive* handle) {
    const char* text = archive_error_string(handle);
    return text != nullptr ? text : "damaged archive";
}

long check_read(long result, archive* reader, const fs::path& file) {
    if (result < ARCHIVE_WARN) fail("cannot unpack {}: {}", file.string(), problem(reader));
    return result;
}

/// Null after the last.
archive_entry* next_entry(archive* reader, const fs::path& file) {
    throw_if_interrupted();
    archive_entry* entry = nullptr;
    return check_read(archive_read_next_header(reader, &entry), reader, file) == ARCHIVE_EOF ? nullptr : entry;
}

/// Returns where the last one ends.
std::uint64_t for_each_entry(const fs::path& file, const std::function<void(archive*, archive_entry*)>& visit,
                             int (*support_format)(archive*) = archive_read_support_format_tar) {
    const Fd input = open_file(file, O_RDONLY);
    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    archive_read_support_filter_all(reader.get());
    support_format(reader.get());
    check_read(archive_read_open_fd(reader.get(), input.get(), MiB), reader.get(), file);
    while (archive_entry* entry = next_entry(reader.get(), file)) visit(reader.get(), entry);
    return archive_read_header_position(reader.get());
}

std::string content_of(archive* reader, archive_entry* entry, const fs::path& file) {
    std::string content(archive_entry_size(entry), '\0');
    check_read(archive_read_data(reader, content.data(), content.size()), reader, file);
    return content;
}

la_ssize_t next_block_of(archive*, void* outer, const void** block) {
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int result = archive_read_data_block(static_cast<archive*>(outer), block, &size, &offset);
    return result < ARCHIVE_OK ? ARCHIVE_FATAL : static_cast<la_ssize_t>(size);
}

void for_each_file(const fs::path& file,
                   const std::function<void(const std::string&, archive*, archive_entry*)>& visit) {
    for_each_entry(file, [&](archive* reader, archive_entry* entry) {
        const char* name = archive_entry_pathname(entry);
        if (archive_entry_filetype(entry) == AE_IFREG && name != nullptr)
            visit(fs::path(name).lexically_normal().string(), reader, entry);
    });
}

}  // namespace

ArchiveWriter::ArchiveWriter(const fs::path& file, Format format)
    : file_(file),
      output_(open_file(file, O_WRONLY | O_CREAT | O_TRUNC)),
      archive_(archive_write_new(), archive_write_free) {
    const bool sparse = format == Format::sparse_zstd_tar;
    const int tar = sparse || format == Format::pax ? ARCHIVE_FORMAT_TAR_PAX_RESTRICTED : ARCHIVE_FORMAT_TAR_GNUTAR;
    check(archive_write_set_format(archive_.get(), format == Format::cpio ? ARCHIVE_FORMAT_CPIO_SVR4_NOCRC : tar));
    if (sparse || format == Format::zstd_tar) check(archive_write_add_filter_zstd(archive_.get()));
    check(archive_write_set_bytes_in_last_block(archive_.get(), 1));
    check(archive_write_open_fd(archive_.get(), output_.get()));
}

void ArchiveWriter::check(long result) const {
    if (result >= 0 || result == ARCHIVE_WARN) return;
    errno = archive_errno(archive_.get());
    if (errno > 0) fail_errno("write", file_);
    fail("cannot write {}: {}", file_.string(), problem(archive_.get()));
}

void ArchiveWriter::begin(const std::string& name, unsigned mode, std::uint64_t size, const std::string& target,
                          const Extents& extents) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), fs::path(name).relative_path().c_str());
    archive_entry_set_mode(entry.get(), mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    archive_entry_set_nlink(entry.get(), 1);
    if (!target.empty()) archive_entry_set_symlink(entry.get(), target.c_str());
    for (const auto& [offset, length] : extents)
        archive_entry_sparse_add_entry(entry.get(), static_cast<la_int64_t>(offset), static_cast<la_int64_t>(length));
    check(archive_write_header(archive_.get(), entry.get()));
}

void ArchiveWriter::write(std::string_view data) {
    check(archive_write_data(archive_.get(), data.data(), data.size()));
}

void ArchiveWriter::add(const std::string& name, std::string_view content, int mode) {
    begin(name, AE_IFREG | mode, content.size());
    write(content);
}

void ArchiveWriter::add_file(const std::string& name, const fs::path& source, int mode) {
    const Fd input = open_file(source, O_RDONLY);
    begin(name, AE_IFREG | mode, fs::file_size(source));
    std::string buffer(MiB, '\0');
    while (const auto got = read_some(input.get(), buffer.data(), buffer.size(), source)) {
        throw_if_interrupted();
        write({buffer.data(), got});
    }
}

void ArchiveWriter::add_sparse_file(const std::string& name, const fs::path& source) {
    const std::uint64_t size = fs::file_size(source);
    Extents extents{{size, 0}};  // without any, the file would count as having no hole
    read_extents(source, [&](std::uint64_t offset, std::string_view data) { extents[offset] = data.size(); });
    begin(name, AE_IFREG | static_cast<unsigned>(fs::status(source).permissions()), size, {}, extents);
    // libarchive wants to be given the holes too, and skips them.
    const std::string zeros(MiB, '\0');
    std::uint64_t written = 0;
    const auto write_from = [&](std::uint64_t offset, std::string_view data) {
        for (; written < offset; written = std::min(offset, written + MiB))
            write(std::string_view(zeros).substr(0, offset - written));
        write(data);
        written += data.size();
    };
    read_extents(source, write_from);
    write_from(size, {});
}

void ArchiveWriter::add_directory(const std::string& name, int mode) { begin(name, AE_IFDIR | mode, 0); }

void ArchiveWriter::add_symlink(const std::string& name, const std::string& target) {
    begin(name, AE_IFLNK | 0777, 0, target);
}

void ArchiveWriter::add_empty(const ArchiveEntry& described) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), described.name.c_str());
    archive_entry_set_mode(entry.get(), described.mode);
    archive_entry_set_uid(entry.get(), described.owner);
    archive_entry_set_gid(entry.get(), described.group);
    archive_entry_set_mtime(entry.get(), described.modified, 0);
    for (const auto& [name, value] : described.attributes)
        archive_entry_xattr_add_entry(entry.get(), name.c_str(), value.data(), value.size());
    check(archive_write_header(archive_.get(), entry.get()));
}

void ArchiveWriter::close() { check(archive_write_close(archive_.get())); }

Decompressor::Decompressor(const fs::path& file)
    : file_(file), input_(open_file(file, O_RDONLY)), reader_(archive_read_new(), archive_read_free), buffer_(MiB, 0) {
    archive_read_support_filter_all(reader_.get());
    archive_read_support_format_raw(reader_.get());
    archive_read_support_format_empty(reader_.get());
    check_read(archive_read_open_fd(reader_.get(), input_.get(), MiB), reader_.get(), file_);
    archive_entry* entry = nullptr;
    empty_ = check_read(archive_read_next_header(reader_.get(), &entry), reader_.get(), file_) == ARCHIVE_EOF;
}

std::string_view Decompressor::next() {
    const auto got = empty_ ? 0 : archive_read_data(reader_.get(), buffer_.data(), buffer_.size());
    if (got < 0) fail("cannot unpack {}: {}", file_.string(), problem(reader_.get()));
    return {buffer_.data(), static_cast<std::size_t>(got)};
}

std::uint64_t list_archive(const fs::path& file, const std::function<void(ArchiveEntry)>& visit) {
    return for_each_entry(file, [&](archive*, archive_entry* entry) {
        const char *name = archive_entry_pathname(entry), *twin = archive_entry_hardlink(entry);
        if (name == nullptr) fail("cannot read a name in {}", file.string());
        ArchiveEntry found{name,
                           archive_entry_mode(entry),
                           archive_entry_uid(entry),
                           archive_entry_gid(entry),
                           archive_entry_mtime(entry),
                           twin != nullptr ? twin : ""};
        const void* value = nullptr;
        std::size_t size = 0;
        for (archive_entry_xattr_reset(entry); archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK;)
            found.attributes[name].assign(static_cast<const char*>(value), size);
        visit(std::move(found));
    });
}

std::map<std::string, std::string> read_archived(const fs::path& file, const Strings& names, std::uint64_t most) {
    std::map<std::string, std::string> contents;
    for_each_file(file, [&](const std::string& name, archive* reader, archive_entry* entry) {
        if (includes(names, name) && static_cast<std::uint64_t>(archive_entry_size(entry)) <= most)
            contents[name] = content_of(reader, entry, file);
    });
    return contents;
}

void read_package(const fs::path& file, const PackageVisitor& visit) {
    const auto read_member = [&](archive* package, archive_entry* member) {
        const char* part = archive_entry_pathname(member);
        if (part == nullptr || !std::string_view(part).starts_with("data.tar")) return;
        const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
        archive_read_support_filter_all(reader.get());
        archive_read_support_format_tar(reader.get());
        check_read(archive_read_open(reader.get(), package, nullptr, next_block_of, nullptr), reader.get(), file);
        while (archive_entry* entry = next_entry(reader.get(), file)) {
            const char* name = archive_entry_pathname(entry);
            if (archive_entry_filetype(entry) == AE_IFREG && name != nullptr &&
                !visit(fs::path(name).lexically_normal(), [&] { return content_of(reader.get(), entry, file); }))
                return;
        }
    };
    for_each_entry(file, read_member, archive_read_support_format_ar);
}

void unpack_files(const fs::path& file, const std::function<fs::path(const std::string&)>& destination,
                  std::optional<std::uint64_t> most) {
    std::uint64_t total = 0;
    for_each_file(file, [&](const std::string& name, archive* reader, archive_entry* entry) {
        const fs::path target = destination(name);
        if (target.empty()) return;
        total += archive_entry_size(entry);
        if (most && total > *most)
            fail<TooLarge>("{} makes the archive unpack to more than {}. Is it the right one?", printable(name),
                           size_text(*most));
        fs::create_directories(target.parent_path());
        const Fd output =
            open_file(target, O_WRONLY | O_CREAT | O_TRUNC, static_cast<int>(archive_entry_perm(entry) & 0755));
        const void* data = nullptr;
        std::size_t size = 0;
        for (la_int64_t at = 0;
             check_read(archive_read_data_block(reader, &data, &size, &at), reader, file) != ARCHIVE_EOF;) {
            throw_if_interrupted();
            write_at(output, at, {static_cast<const char*>(data), size}, target);
        }
        if (::ftruncate(output.get(), archive_entry_size(entry)) != 0) fail_errno("size", target);
    });
}

}  // namespace kci
