#pragma once

#include <functional>
#include <map>

#include "base/text.hpp"
#include "store/paths.hpp"

namespace kci {

/// The registry wants another login.
struct NotLetIn : Error {
    using Error::Error;
};

/// A folder or an OCI repository through which hosts share folders of their caches. Each is a manifest under a name,
/// with one layer for each file. docs/formats.md describes it.
class SharedCache {
  public:
    using Notes = std::map<std::string, std::string>;

    /// Refuses a reference that is neither. `setting` is what the message calls it.
    SharedCache(const std::string& reference, const std::string& setting, const Folders& folders);

    [[nodiscard]] const std::string& title() const { return place_; }
    [[nodiscard]] Strings names() const;
    [[nodiscard]] Notes notes_of(const std::string& name) const;
    /// Whether a folder has all of its blobs undamaged. A registry is taken to look after its own.
    [[nodiscard]] bool is_whole(const std::string& name) const;
    /// A reader sees what had the name before, or the whole of this.
    void push(const std::string& name, const fs::path& source, const Notes& notes) const;
    /// Fills an empty folder. Each file is checked against its digest before it is unpacked.
    void pull(const std::string& name, const fs::path& target) const;

  private:
    [[nodiscard]] std::string in_registry(const std::string& name) const;
    [[nodiscard]] std::string skopeo(const Strings& words, const std::string& tls_option,
                                     const fs::path& folder = {}) const;
    void with_scratch(const std::string& name, const std::function<void(const fs::path&)>& work) const;

    std::string place_;   // an absolute path, or HOST/REPOSITORY
    std::string prefix_;  // of the names, from the reference's tag
    bool is_folder_ = true;
    fs::path downloads_;
};

}  // namespace kci
