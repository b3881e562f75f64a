#pragma once

#include <map>
#include <set>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace kci {

/// The full names of the images in a Docker or OCI archive. Refuses any other file.
Strings image_names_in(const fs::path& archive);

struct ImageLayer {
    fs::path file;
    std::uint64_t bytes = 0;
    std::string digest;             // of that file, without "sha256:"
    std::string diff_id, chain_id;  // as the OCI defines them
};
/// The lowest comes first.
using ImageLayers = std::vector<ImageLayer>;

/// A Docker or OCI archive, unpacked on the host as an OCI layout. Only in that form may layers be left out.
class ImageLayout {
  public:
    /// The files go into `folder`, which the caller removes.
    ImageLayout(const fs::path& archive, fs::path folder);

    /// Each image whose full name is a key gets the value as a second name.
    void add_names(const std::map<std::string, std::string>& second_names);

    /// Takes out each image that has one of these full names.
    void leave_out(const Strings& names);

    /// Those for the nodes' platform, each up to the first layer that the archive lacks.
    [[nodiscard]] std::vector<ImageLayers> images() const;

    struct Amount {
        std::uint64_t written = 0, left_out = 0;
    };
    /// Writes an OCI archive without the blobs whose SHA-256 is among `known`.
    Amount write_without(const std::set<std::string>& known, const fs::path& archive) const;

  private:
    void convert_from_docker(const fs::path& archive);
    [[nodiscard]] Json document(const std::string& member) const;
    void find_images(const Json& index, int depth, std::vector<ImageLayers>& found) const;
    fs::path store(const std::string& content);

    fs::path folder_;
    std::map<std::string, fs::path> members_;  // by their names in the archive
};

}  // namespace kci
