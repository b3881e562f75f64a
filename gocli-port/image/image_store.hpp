#pragma once

#include <functional>

#include "image/binaries.hpp"
#include "image/image_facts.hpp"
#include "image/module_layer.hpp"
#include "image/runtime_binaries.hpp"
#include "image/tailored_layer.hpp"
#include "model/host_facts.hpp"
#include "store/cache.hpp"
#include "store/paths.hpp"

namespace kci {

struct ModuleLayer {
    ModuleSource source;
    fs::path folder;
};

/// A provider's Kubernetes without a node image, for nodes that have another.
struct Release {
    std::string id;
    fs::path folder;
    ImageFacts facts;
};

/// A node image that is ready to use. While this object lives, nothing prunes it.
struct NodeImage {
    fs::path provider_layer, driver_layer;
    std::vector<ModuleLayer> modules;
    std::string driver_digest;
    ImageFacts facts;
    std::vector<Release> releases;  // of the older kubelets
    std::vector<CacheSlot> locks;
};

/// All that decides what a provider layer holds.
struct ImageRecipe {
    Provider provider;
    RuntimeSource runtime;
    BinarySources sources;
    Secret debian_mirror;
    Kernel kernel = Kernel::cloud;
    std::vector<ModuleSource> modules;
    Tailoring tailoring;
};

/// The cache of layers, each in a folder named for what went into it. A folder appears only when it is complete.
class ImageStore {
  public:
    /// `programs` is the folder of the kci program, beside which the driver is sought.
    ImageStore(fs::path folder, ImageRecipe recipe, fs::path programs);

    /// Nothing if the image is absent or damaged.
    [[nodiscard]] std::optional<ImageFacts> cached_facts() const;
    /// Each with its remedy.
    [[nodiscard]] Strings damages() const;
    /// Where the binaries of the cached image came from, or else where a build would first look for them.
    [[nodiscard]] BinarySource source() const;
    /// The version that the cached image holds, or else the one that a build would fetch.
    [[nodiscard]] std::string kubernetes() const;
    /// It is the tailored one, if the recipe asks for that.
    [[nodiscard]] fs::path provider_layer() const { return tailored(layer_from(source())); }
    /// The imported image that this one is a tailored copy of.
    [[nodiscard]] std::optional<fs::path> import_below() const;
    struct SharedLayer {
        fs::path name, folder;  // what the host that pushed it called it, and where it goes here
    };
    /// All in a shared cache that would serve as the provider layer, the best first.
    [[nodiscard]] std::vector<SharedLayer> possible_layers() const;
    /// For the cached provider layer.
    [[nodiscard]] std::vector<ModuleLayer> module_layers() const { return module_layers_for(provider_layer()); }
    [[nodiscard]] bool needs_base_build() const;
    [[nodiscard]] bool needs_module_build() const;
    /// Whether any layer that is missing is made with mmdebstrap.
    [[nodiscard]] bool needs_bootstrap() const;
    /// Of the user's own Kubernetes and runtime. Empty without them.
    [[nodiscard]] const std::string& own_build_digest() const { return own_build_digest_; }
    [[nodiscard]] const std::string& own_runtime_digest() const { return own_runtime_digest_; }

    /// Sees the facts before any guest boots, and may refuse them.
    using Acceptance = std::function<void(const ImageFacts&)>;
    /// Builds the layers that are missing or damaged.
    [[nodiscard]] NodeImage ensure(const HostFacts& host, const Acceptance& accept) const;
    /// All but the driver's, which takes a moment once the driver is compiled.
    [[nodiscard]] NodeImage ensure_without_driver(const HostFacts& host, const Acceptance& accept) const;

    /// Nothing if it is absent or damaged.
    [[nodiscard]] std::optional<Release> cached_release() const;
    [[nodiscard]] std::vector<SharedLayer> possible_releases() const;
    /// Builds it if need be. Nothing prunes it while `locks` lives.
    [[nodiscard]] Release ensure_release(std::vector<CacheSlot>& locks) const;

  private:
    /// Changes to the last source if `first` cannot be reached.
    void from_any_source(BinarySource first, const std::function<void(BinarySource)>& build) const;
    [[nodiscard]] ImageFacts fetch_binaries(const fs::path& folder, BinarySource source) const;
    [[nodiscard]] CacheSlot ensure_base() const;
    [[nodiscard]] Release release_from(BinarySource source) const;
    [[nodiscard]] fs::path base_layer() const;
    [[nodiscard]] fs::path tailored(const fs::path& plain) const;
    [[nodiscard]] fs::path kernel_in(const fs::path& provider_layer) const;
    [[nodiscard]] std::vector<ModuleLayer> module_layers_for(const fs::path& provider_layer) const;
    /// A shared cache may hold the first, with Debian's CNI plugins, and its warm entries fit no other.
    enum class Edition { first, present };
    [[nodiscard]] fs::path layer_from(BinarySource source, Edition edition = Edition::present) const;
    [[nodiscard]] NodeImage ensure_from(BinarySource source, const HostFacts& host, const Acceptance& accept) const;
    void build_provider(const fs::path& folder, BinarySource source, const HostFacts& host,
                        const Acceptance& accept) const;

    fs::path folder_, programs_;
    ImageRecipe recipe_;
    std::string base_key_, own_build_digest_, own_runtime_digest_;
};

/// Each lane of a file may name the same hundreds of megabytes.
std::string remembered_sha256(const fs::path& file);

/// Sets `driver_layer` and `driver_digest` for the provider layer in `image`.
void ensure_driver_layer(const fs::path& store, const fs::path& programs, NodeImage& image);

/// Links the image into a cluster's own `folder`, so that no change of the cache reaches the cluster.
void adopt_image(const NodeImage& image, Kernel kernel, const fs::path& folder);

void adopt_release(const Release& release, const ClusterPaths& cluster);

std::string damage_with_remedy(const fs::path& layer, const std::string& damage);

/// Where `image import` puts a provider's layer. It takes the place of one that was built here.
fs::path imported_layer(const fs::path& store, const std::string& provider, const std::string& minor,
                        const std::string& runtime = default_runtime);

}  // namespace kci
