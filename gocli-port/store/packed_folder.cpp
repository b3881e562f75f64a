#include "store/packed_folder.hpp"

#include <thread>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "settings/values.hpp"
#include "system/archive.hpp"
#include "system/sparse_file.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

const std::string config_type = "application/vnd.kubevirt.kci.cache.v1+json";
const std::string note_prefix = "io.kubevirt.kci.", title_note = "org.opencontainers.image.title";

void for_each_at_once(std::size_t count, const std::function<void(std::size_t)>& job) {
    in_turns(Deadline(24h), count, std::clamp(std::thread::hardware_concurrency(), 1U, 8U),
             [&](const Deadline&, std::size_t index) { job(index); });
}

Json add_blob(const fs::path& packed, const std::string& type, const std::function<void(const fs::path&)>& write) {
    const fs::path draft = packed / (random_hex(16) + std::string(StagedDirectory::suffix));
    write(draft);
    const std::string digest = sha256_of_file(draft);
    fs::permissions(draft, static_cast<fs::perms>(0644));
    fs::rename(draft, packed / digest);
    return {{"mediaType", type}, {"digest", "sha256:" + digest}, {"size", fs::file_size(packed / digest)}};
}

/// Deletes the blobs of an earlier manifest, and what a killed push has left.
void drop_unlisted_blobs(const fs::path& packed) {
    const std::string manifest = read_file_or_empty(packed / packed_manifest);
    for (const auto& file : list_directory(packed)) {
        const std::string name = file.filename();
        if (file.extension() == StagedDirectory::suffix || (is_hex(name, 64) && !contains(manifest, name)))
            fs::remove(file);
    }
}

Json parse_manifest(const std::string& text) {
    Json manifest = parse_json(text, "its manifest");
    if (const std::string type = text_at(manifest, "/config/mediaType"); type != config_type)
        fail("it is of the type \"{}\", and this kci reads {}", printable(type), config_type);
    return manifest;
}

std::string blob_of(const Json& layer) {
    const std::string digest = text_at(layer, "/digest");
    return digest.substr(digest.find(':') + 1);
}

bool is_whole_blob(const fs::path& packed, const Json& layer) {
    const std::string hex = blob_of(layer);
    return is_hex(hex, 64) && fs::is_regular_file(packed / hex) && sha256_of_file(packed / hex) == hex;
}

void unpack_layer(const fs::path& packed, const Json& layer, const fs::path& target) {
    const std::string digest = printable(text_at(layer, "/digest"));
    const fs::path name = text_at(layer, "/annotations/" + title_note);
    if (name.empty() ||
        !std::all_of(name.begin(), name.end(), [](const fs::path& part) { return is_safe_name(part.string()); }))
        fail<Damaged>("its manifest lists the file \"{}\"", printable(name.string()));
    if (!is_whole_blob(packed, layer)) fail<Damaged>("its {} does not have the digest {}", name.string(), digest);
    make_private_directory((target / name).parent_path());
    unpack_files(packed / blob_of(layer),
                 [&](const std::string& member) { return member == name ? target / name : fs::path(); });
    if (!fs::exists(target / name)) fail<Damaged>("the layer {} does not hold {}", digest, name.string());
}

}  // namespace

void pack_folder(const fs::path& source, const fs::path& packed, const std::map<std::string, std::string>& notes) {
    Strings names = files_under(source);
    std::erase_if(names, [](const std::string& name) { return name.ends_with(StagedDirectory::suffix); });
    // The largest first, so that the threads end together.
    std::stable_sort(names.begin(), names.end(), [&](const std::string& one, const std::string& other) {
        return disk_usage(source / one) > disk_usage(source / other);
    });
    drop_unlisted_blobs(packed);
    try {
        std::vector<Json> layers(names.size());
        for_each_at_once(names.size(), [&](std::size_t index) {
            layers[index] = add_blob(packed, "application/vnd.oci.image.layer.v1.tar+zstd", [&](const fs::path& blob) {
                ArchiveWriter archive(blob, ArchiveWriter::Format::sparse_zstd_tar);
                archive.add_sparse_file(names[index], source / names[index]);
                archive.close();
            });
            layers[index]["annotations"][title_note] = names[index];
        });
        Json manifest{{"schemaVersion", 2},
                      {"mediaType", "application/vnd.oci.image.manifest.v1+json"},
                      {"config", add_blob(packed, config_type, [](const fs::path& blob) { write_file(blob, "{}"); })},
                      {"layers", layers}};
        for (const auto& [name, text] : notes) manifest["annotations"][note_prefix + name] = text;
        write_file(packed / "version", "Directory Transport Version: 1.1\n", 0644);
        write_file(packed / packed_manifest, manifest.dump(), 0644);
    } catch (const std::exception&) {
        drop_unlisted_blobs(packed);
        throw;
    }
    drop_unlisted_blobs(packed);
}

void unpack_folder(const fs::path& packed, const fs::path& target) {
    const Json manifest = parse_manifest(read_packed_manifest(packed));
    const Json& layers = dig(manifest, "/layers");
    for_each_at_once(layers.size(), [&](std::size_t index) { unpack_layer(packed, layers.at(index), target); });
}

bool has_whole_blobs(const fs::path& packed) {
    const Json manifest = parse_manifest(read_packed_manifest(packed));
    const Json& layers = dig(manifest, "/layers");
    return std::all_of(layers.begin(), layers.end(), [&](const Json& layer) { return is_whole_blob(packed, layer); });
}

std::string read_packed_manifest(const fs::path& packed) {
    constexpr std::uint64_t largest_manifest = 4 * MiB;
    if (fs::file_size(packed / packed_manifest) > largest_manifest)
        fail<Damaged>("its manifest is larger than {}", size_text(largest_manifest));
    return read_file(packed / packed_manifest);
}

std::map<std::string, std::string> packed_notes(const std::string& manifest) {
    std::map<std::string, std::string> notes;
    const Json parsed = parse_manifest(manifest);
    for (const auto& item : dig(parsed, "/annotations").items()) {
        if (item.key().starts_with(note_prefix))
            notes[item.key().substr(note_prefix.size())] = scalar_text(item.value());
    }
    return notes;
}

}  // namespace kci
