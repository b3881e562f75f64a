#pragma once

#include "base/files.hpp"
#include "base/secret.hpp"

namespace kci {

/// Where the host gets other projects' files, and where it keeps them.
struct DownloadSource {
    fs::path cache;
    Secret mirror;
    bool offline = false;  // nothing comes from anywhere but the mirror and loopback
};

}  // namespace kci
