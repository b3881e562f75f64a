#pragma once

#include "image/pulled_images.hpp"
#include "plan/addon.hpp"
#include "store/record.hpp"
#include "supply/package.hpp"

namespace kci {

/// An add-on with all that installing it takes.
struct SuppliedAddon : Package {
    Addon addon;
    std::vector<PulledImage> images;
    std::map<std::string, std::string> digests;  // of its files, by URL
    bool has_new_builds = false;                 // under names that the cluster's pods already run

    enum class Hooks { left_out, included };
    /// The plain objects, and those that its charts are likely to install.
    [[nodiscard]] Json expected(Hooks hooks = Hooks::left_out) const;
};

/// Gets add-ons' files and images from the cache, or into it. It needs no cluster, and has no time limit.
struct AddonSupplier {
    Releases releases;
    PulledImages images;
    Provider provider;
    bool nodes_have_proxy = false;
    fs::path kubectl;  // of the node image, if there is one
    Strings on_nodes;  // images that need no pull
    /// A running cluster may have an image in its registry, or from `kci image load`.
    bool cluster_may_have_images = false;

    /// Refuses with everything that is absent and, being offline, cannot be fetched.
    [[nodiscard]] std::vector<SuppliedAddon> supply(const std::vector<Addon>& addons) const;
    /// The part of that which needs no kubectl.
    void fetch_files(const std::vector<Addon>& addons) const;
    /// What an add-on is likely to install. Nothing if that takes a download.
    [[nodiscard]] Json preview(const Addon& addon) const;
    [[nodiscard]] bool has_files_of(const Addon& addon) const;
    /// A tag or an unpinned file that no longer stands for what was installed, as far as the servers can be asked.
    [[nodiscard]] std::optional<std::string> moved_since(const AddonRecord& installed, const Addon& addon) const;

  private:
    /// False if a chart could not be rendered yet.
    bool read_files(SuppliedAddon& supplied, Definitions definitions = Definitions::left_out) const;
    void customise(SuppliedAddon& supplied, bool is_all_known) const;
    [[nodiscard]] std::optional<PulledImage> from_host(const ImageName& name, const std::string& digest) const;
    void gather_images(SuppliedAddon& supplied) const;
};

/// Runs `work`, and puts the add-on's name before its error.
void for_addon(const std::string& name, const std::function<void()>& work);

}  // namespace kci
