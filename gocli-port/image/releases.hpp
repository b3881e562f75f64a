#pragma once

#include <functional>

#include <optional>
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "model/download_source.hpp"

namespace kci {

/// The makers' release could not be fetched, so another source is worth a try.
struct Unreachable : Error {
    using Error::Error;
};

/// Fetches other projects' programs and manifests. Each download is kept in a folder of the cache, so none is fetched
/// twice.
struct Releases : DownloadSource {
    /// The path of one program of a release that templates/image/downloads.yaml lists.
    [[nodiscard]] fs::path program(const std::string& project, const std::string& version,
                                   const std::string& name) const;
    /// The same for any `release` with a `url`, and with its `sha256` or the address of its `checksums`.
    [[nodiscard]] fs::path program_of(const Json& release, const std::string& version, const std::string& name) const;
    /// Such an address is used even offline.
    static bool is_on_this_host(const std::string& url);
    /// False if that is sure to be refused.
    [[nodiscard]] bool may_have_program(const std::string& version, const std::string& name) const;
    /// Puts `programs` in `folder`, from one file of a release that templates/image/downloads.yaml lists. It also takes
    /// those of `extras` that the file has and `folder` lacks.
    void from_makers(const std::string& project, const std::string& version, const Strings& programs,
                     const fs::path& folder, const Strings& extras = {}) const;
    /// Hands `use` one file or oci:// chart, which is named for its SHA-256. Without `sha256`, the first download that
    /// `use` accepts sets the digest that later ones must have.
    void with_file(const std::string& url, const std::string& sha256, std::uint64_t largest,
                   const std::function<void(const fs::path&)>& use) const;
    /// Fetches an unpinned file anew if its server can be reached, and then returns its digest.
    [[nodiscard]] std::optional<std::string> renew_file(const std::string& url, std::uint64_t largest) const;
    [[nodiscard]] bool has_file(const std::string& url, const std::string& sha256) const;
    /// Puts in `folder` those of `programs` that it lacks and that the packages have in their folder `place`.
    void from_conda(const Strings& packages, const Strings& programs, const fs::path& folder,
                    const fs::path& place = "bin") const;

  private:
    void unpack(const Json& release, const std::string& version, const Strings& programs, const fs::path& folder,
                const Strings& extras = {}) const;
};

/// Copies, never links: a later change of the source must not change a cached image.
void copy_missing(const Strings& programs, const fs::path& from, const fs::path& folder);

}  // namespace kci
