#pragma once

#include "supply/image_layout.hpp"
#include "system/archive.hpp"

namespace kci {

/// The last archive of a layer holds only this file, by which a node sees that nothing was cut off.
inline const std::string end_of_layer = ".kci-end-of-layer";

/// Does on the host what a runtime does with an image's layers before it writes their files: it decompresses them,
/// checks their digests, and works out their whiteouts and the folders that they leave out.
class OverlayLayers {
  public:
    /// It writes into `folder`, which the caller removes.
    OverlayLayers(ImageLayers given, fs::path folder) : layers(std::move(given)), folder_(std::move(folder)) {}

    /// Archives from which plain `tar` makes that layer's folder of overlayfs, if it leaves out the files `.wh.*`.
    /// It fails for a layer that is damaged or unusual, which only the runtime can judge.
    std::vector<fs::path> archives_of(std::size_t index);

    const ImageLayers layers;

  private:
    struct Converted {
        fs::path tar, preamble;
        std::map<std::string, ArchiveEntry> files;
    };

    const Converted& converted(std::size_t index);
    fs::path plain_tar_of(std::size_t index);
    /// As the layers below that one have it. Only this reads them.
    ArchiveEntry folder_below(std::size_t index, const std::string& name);

    fs::path folder_;
    std::map<std::size_t, Converted> converted_;
};

}  // namespace kci
