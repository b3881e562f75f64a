#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

struct archive;

namespace kci {

/// What an archive says of one file.
struct ArchiveEntry {
    std::string name;
    unsigned mode = 0;  // with its type
    std::int64_t owner = 0, group = 0, modified = 0;
    std::string twin;                               // the file that it is a hard link to
    std::map<std::string, std::string> attributes;  // the extended ones
};

/// Writes archives that depend on their content alone: owner root, time zero.
class ArchiveWriter {
  public:
    enum class Format { tar, pax, zstd_tar, sparse_zstd_tar, cpio };

    explicit ArchiveWriter(const fs::path& file, Format format = Format::tar);
    void add(const std::string& name, std::string_view content, int mode = 0644);
    /// Contents by name. Those that start with #! are executable.
    template <typename Text>
    void add_files(const std::map<std::string, Text>& files) {
        for (const auto& [name, content] : files) add(name, content, content.starts_with("#!") ? 0755 : 0644);
    }
    void add_file(const std::string& name, const fs::path& source, int mode = 0644);
    /// Stores no holes. Only `sparse_zstd_tar` can hold it.
    void add_sparse_file(const std::string& name, const fs::path& source);
    void add_directory(const std::string& name, int mode = 0755);
    void add_symlink(const std::string& name, const std::string& target);
    /// A folder, a device or an empty file, just as described. Only `pax` holds the attributes.
    void add_empty(const ArchiveEntry& described);
    void close();

  private:
    using Extents = std::map<std::uint64_t, std::uint64_t>;  // lengths by offset

    void begin(const std::string& name, unsigned mode, std::uint64_t size, const std::string& target = {},
               const Extents& extents = {});
    void write(std::string_view data);
    void check(long result) const;

    fs::path file_;
    Fd output_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Reads a file piece by piece, undoing any compression that libarchive knows. Other files pass through unchanged.
class Decompressor {
  public:
    explicit Decompressor(const fs::path& file);
    /// Valid until the next call, and empty at the end.
    std::string_view next();

  private:
    fs::path file_;
    Fd input_;
    std::unique_ptr<archive, int (*)(archive*)> reader_;
    std::string buffer_;
    bool empty_ = false;
};

/// Returns where the last entry ends.
std::uint64_t list_archive(const fs::path& file, const std::function<void(ArchiveEntry)>& visit);

/// The contents of those of an archive's files that have one of `names`. A file that is larger than `most` is left out.
std::map<std::string, std::string> read_archived(const fs::path& file, const Strings& names, std::uint64_t most);

/// Gets a file's name and a way to read it, and says whether to go on.
using PackageVisitor = std::function<bool(const std::string&, const std::function<std::string()>&)>;
/// Visits the regular files that a Debian package installs.
void read_package(const fs::path& file, const PackageVisitor& visit);

/// Unpacks the regular files of an archive, compressed or not. `destination` maps each name to a path, or to an empty
/// path to skip it, so an archive never chooses where it writes. It is refused before those files come to more than
/// `most`.
void unpack_files(const fs::path& file, const std::function<fs::path(const std::string&)>& destination,
                  std::optional<std::uint64_t> most = {});

}  // namespace kci
