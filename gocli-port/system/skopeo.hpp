#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace kci {

/// Returns what skopeo printed, or fails with its complaint alone.
std::string run_skopeo(const Strings& arguments, const fs::path& directory = {});

/// Such a registry is spoken to without TLS. `name` starts with its host.
inline bool is_on_loopback(const std::string& name) {
    return name.starts_with("127.0.0.1:") || name.starts_with("localhost:");
}

}  // namespace kci
