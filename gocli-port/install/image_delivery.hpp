#pragma once

#include "cluster/cluster.hpp"
#include "model/runtime.hpp"
#include "supply/overlay_layers.hpp"

namespace kci {

/// Brings the images of one archive to any number of nodes, for which the host prepares each layer only once.
class ImageDelivery {
  public:
    /// `title` is what messages call the archive.
    ImageDelivery(const Cluster& cluster, const fs::path& archive, std::string title);

    struct Receipt {
        Strings names;
        std::uint64_t sent = 0, there_already = 0;
    };
    /// Sends what the node lacks. `name` is for an archive that holds none. Each node may have its own thread.
    Receipt deliver(const Guest& guest, const std::string& name = {});

  private:
    /// The layers that a node has unpacked, by their chain IDs.
    struct Unpacked {
        std::set<std::string> all;
        std::uint64_t sent = 0;
    };
    Receipt send(const Guest& guest, const std::string& name, std::set<std::string> known, Unpacked unpacked);
    /// Returns the full names of its images.
    Strings import_archive(const Guest& guest, const fs::path& archive, const std::string& name) const;
    void unpack_large_layers(const Guest& guest, OverlayLayers& image, Unpacked& unpacked);

    Cluster cluster_;
    // Images can be too large for /tmp, and what a kill leaves here goes with the cluster.
    StagedDirectory scratch_;
    ContainerRuntime runtime_;
    std::string title_;
    std::mutex guard_;  // of `images_`
    std::optional<std::vector<OverlayLayers>> images_;

  public:
    /// Its names may be changed before the first delivery.
    ImageLayout layout;
};

/// Emulated nodes that must share the host's CPUs each spend more than twice the work on an image, so they take turns.
std::size_t deliveries_at_once(const Cluster& cluster);
/// To each of `nodes`.
void deliver_images(const Cluster& cluster, const std::vector<int>& nodes, const fs::path& archive,
                    const std::string& title);

}  // namespace kci
