#pragma once

#include <optional>
#include <vector>

#include "base/files.hpp"

namespace kci {

/// A flag for each page of a file.
using PageSet = std::vector<bool>;

/// The pages that a process has written in its private mapping of the file. Nothing if it does not map all of that
/// very file once, or if the host does not tell. The process must write no more meanwhile.
std::optional<PageSet> written_pages(int pid, const fs::path& file);

}  // namespace kci
