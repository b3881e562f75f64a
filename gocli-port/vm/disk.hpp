#pragma once

#include "base/files.hpp"

namespace kci {

/// It covers the disk's size and every block that is not zero.
std::string disk_digest(const fs::path& disk);
/// Copies a disk and keeps its holes. Returns its digest.
std::string copy_disk(const fs::path& from, const fs::path& to);

/// A new qcow2 disk over `backing`, which is relative to the disk's own folder.
void create_overlay(const fs::path& disk, const std::string& backing);

}  // namespace kci
