#pragma once

#include "plan/addon.hpp"

namespace kci {

/// The add-ons that can be had: the built-in ones, and the user's, which take the place of any with the same name.
class AddonCatalogue {
  public:
    AddonCatalogue(const std::vector<AddonFolder>& own, Json variables);

    [[nodiscard]] Strings names() const;
    /// Those that a setting other than KUBEVIRTCI_ADDONS turns on.
    [[nodiscard]] Strings enabled() const;
    /// `wanted` and all that they need, each after those that it waits for. `asked_by` is for messages.
    /// `installed` are left out unless they are wanted, but conditions see them. `first_disks` has the numbers
    /// that a cluster gave their disks.
    [[nodiscard]] std::vector<Addon> in_order(const Strings& wanted, const std::string& asked_by, Strings& warnings,
                                              const Strings& installed = {},
                                              const std::map<std::string, int>& first_disks = {}) const;

  private:
    struct Entry {
        AddonFolder folder;
        YamlDocument document;
    };

    void require_known(const std::string& name, const std::string& asked_by) const;
    void add_with_needs(const std::string& name, const Strings& installed, Strings& chosen) const;
    void check_neighbours(const std::string& name, const Strings& present, Strings& warnings) const;
    void place(const std::string& name, const Strings& chosen, Strings& path, Strings& ordered) const;

    std::map<std::string, Entry> entries_;
    Json variables_;
};

/// The name of what KUBEVIRTCI_ADDONS or `kci addon` was given: a name, or a folder's path.
inline std::string addon_name(const std::string& name_or_path) {
    return name_or_path.substr(name_or_path.rfind('/') + 1);
}

}  // namespace kci
