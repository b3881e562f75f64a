#pragma once

#include <functional>

#include "base/files.hpp"

/// Files that are mostly holes, such as a node's memory. Nothing here reads or writes a hole.
namespace kci {

/// Hands over the file's data in pieces, each of which starts at a multiple of the page size.
void read_extents(const fs::path& file, const std::function<void(std::uint64_t offset, std::string_view data)>& take);

/// Finds damage, but not forgery. It does not depend on which of the file's zeros are holes.
std::string quick_checksum(const fs::path& file);

void write_at(const Fd& file, std::uint64_t offset, std::string_view data, const fs::path& name);
void copy_sparse_file(const fs::path& from, const fs::path& to);
/// A hard link, or a copy where `to` is on another file system.
void link_sparse_file(const fs::path& from, const fs::path& to);
/// The regular files in a tree, relative to it.
std::vector<std::string> files_under(const fs::path& tree);
/// Links each of them.
void link_tree(const fs::path& from, const fs::path& to);
/// The same into a new folder, which appears only when it is whole.
void link_whole_tree(const fs::path& from, const fs::path& to);

}  // namespace kci
