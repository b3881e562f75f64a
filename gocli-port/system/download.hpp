#pragma once

#include "base/files.hpp"

/// All kinds of download try again after a failure that may pass, and go on where the last attempt ended. A file
/// that is larger than `largest` is refused as soon as its server says so, or has sent that much.
namespace kci {

/// `file` appears only when its SHA-256 matches. Until then it is `file`.partial, which a later call resumes, so the
/// folder must be kci's own and locked.
void download(const std::string& url, const std::string& sha256, const fs::path& file, std::uint64_t largest);
/// For a file whose digest nobody publishes. It is named for its SHA-256 in `folder`, and is never resumed from an
/// earlier call, since nothing could show that the two parts fit.
fs::path download_unpinned(const std::string& url, const fs::path& folder, std::uint64_t largest);
std::string download_text(const std::string& url);

/// https://HOST/PATH becomes MIRROR/HOST/PATH.
std::string mirrored(const std::string& url, const std::string& mirror);

}  // namespace kci
