#pragma once

#include <fcntl.h>

#include "base/files.hpp"

namespace kci::driver {

/// Leaves the file alone if it already has this content. Containers of any user read some of these files.
inline void update_file(const fs::path& file, const std::string& content, Durability durability = Durability::cached) {
    if (read_file_or_empty(file) == content) return;
    write_file(file, content, 0644, durability);
    // The new name must outlast a power cut too.
    if (durability == Durability::on_disk && ::fsync(open_file(file.parent_path(), O_RDONLY).get()) != 0)
        fail_errno("write", file);
}

/// For sysfs, where a file cannot be replaced.
inline void write_attribute(const fs::path& file, const std::string& value) {
    write_all(open_file(file, O_WRONLY).get(), value, file);
}

}  // namespace kci::driver
