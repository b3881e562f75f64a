#include "image/oci.hpp"

#include <set>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

class BlobStore {
  public:
    explicit BlobStore(ArchiveWriter& archive) : archive_(archive) {}

    Json add(const std::string& type, const Json& content) {
        const std::string text = content.dump(), digest = sha256(text);
        if (stored_.insert(digest).second) archive_.add("blobs/sha256/" + digest, text);
        return descriptor(type, digest, text.size());
    }

    Json add_layer(const fs::path& layer) {
        const std::string digest = sha256_of_file(layer);
        if (stored_.insert(digest).second) archive_.add_file("blobs/sha256/" + digest, layer);
        return descriptor("layer.v1.tar", digest, fs::file_size(layer));
    }

  private:
    static Json descriptor(const std::string& type, const std::string& digest, std::uint64_t size) {
        return {{"mediaType", "application/vnd.oci.image." + type}, {"digest", "sha256:" + digest}, {"size", size}};
    }

    ArchiveWriter& archive_;
    std::set<std::string> stored_;
};

Json add_image(BlobStore& blobs, const ContainerImage& image) {
    Json layers, digests;
    for (const auto& layer : image.layers) {
        layers.push_back(blobs.add_layer(layer));
        digests.push_back(layers.back()["digest"]);
    }
    Strings environment{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"};
    append(environment, image.environment);
    Json process{{"Env", environment}, {"Entrypoint", image.entrypoint}, {"Cmd", image.command}};
    if (!image.user.empty()) process["User"] = image.user;
    if (!image.folder.empty()) process["WorkingDir"] = image.folder;
    const Json config{{"architecture", "amd64"},
                      {"os", "linux"},
                      {"config", process},
                      {"rootfs", {{"type", "layers"}, {"diff_ids", digests}}}};
    Json manifest = blobs.add("manifest.v1+json", {{"schemaVersion", 2},
                                                   {"mediaType", "application/vnd.oci.image.manifest.v1+json"},
                                                   {"config", blobs.add("config.v1+json", config)},
                                                   {"layers", layers}});
    manifest["annotations"] = {{"io.containerd.image.name", image.name},
                               {"org.opencontainers.image.ref.name", image.name}};
    return manifest;
}

}  // namespace

void write_oci_archive(const fs::path& file, const std::vector<ContainerImage>& images,
                       const std::vector<fs::path>& beside) {
    ArchiveWriter archive(file);
    for (const auto& other : beside) archive.add_file(other.filename(), other);
    BlobStore blobs(archive);
    Json manifests;
    for (const auto& image : images) manifests.push_back(add_image(blobs, image));
    archive.add("oci-layout", Json{{"imageLayoutVersion", "1.0.0"}}.dump());
    archive.add("index.json", Json{{"schemaVersion", 2}, {"manifests", manifests}}.dump());
    archive.close();
}

fs::path write_layer(const fs::path& file, const std::map<std::string, fs::path>& programs,
                     const std::map<std::string, std::string>& links) {
    ArchiveWriter layer(file);
    layer.add_directory("tmp", 01777);
    for (const auto& [name, source] : programs) layer.add_file(name, source, 0755);
    for (const auto& [name, target] : links) layer.add_symlink(name, target);
    layer.close();
    return file;
}

}  // namespace kci
