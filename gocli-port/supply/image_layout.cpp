#include "supply/image_layout.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "model/image_name.hpp"
#include "system/archive.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

const std::string blob_folder = "blobs/sha256/", media_type = "application/vnd.oci.image.";
const std::string name_annotation = "io.containerd.image.name";
constexpr std::uint64_t largest_catalogue = 4 * MiB;

[[noreturn]] void refuse_archive(const fs::path& archive) {
    refuse("{} is not a whole Docker or OCI archive. Make one with `docker save`, `podman save` or skopeo.",
           archive.string());
}

std::string in_full(const std::string& name) {
    const auto parsed = ImageName::parse(name);
    return parsed ? parsed->in_full() : name;
}

/// The image is an entry of an OCI archive's index.
Strings names_of(const Json& image) {
    Strings names{in_full(text_at(image, "/annotations/" + name_annotation))};
    // This one is often a bare tag, which the runtimes do not take for a name.
    const std::string reference = text_at(image, "/annotations/org.opencontainers.image.ref.name");
    if (reference.find_first_of("/:") != std::string::npos) names.push_back(in_full(reference));
    std::erase(names, "");
    return names;
}

std::string hex_of(const Json& descriptor) {
    const std::string digest = text_at(descriptor, "/digest");
    return digest.substr(digest.find(':') + 1);
}

}  // namespace

Strings image_names_in(const fs::path& archive) {
    if (!fs::is_regular_file(archive))
        refuse("{} is not a file. Give an archive from `docker save`, `podman save` or skopeo.", archive.string());
    std::map<std::string, std::string> catalogues;
    if (breakage_of([&] {
            catalogues = read_archived(archive, {"manifest.json", "index.json"}, largest_catalogue);
        }) ||
        catalogues.empty())
        refuse_archive(archive);
    const Json docker = Json::parse(catalogues["manifest.json"], nullptr, false),
               oci = Json::parse(catalogues["index.json"], nullptr, false);
    Strings names;
    for (const auto& image : docker) {
        for (const auto& tag : dig(image, "/RepoTags")) names.push_back(in_full(scalar_text(tag)));
    }
    for (const auto& image : dig(oci, "/manifests")) append(names, names_of(image));
    std::erase(names, "");
    return names;
}

ImageLayout::ImageLayout(const fs::path& archive, fs::path folder) : folder_(std::move(folder)) {
    int count = 0;
    unpack_files(archive, [&](const std::string& name) { return members_[name] = folder_ / std::to_string(++count); });
    if (!members_.contains("oci-layout")) convert_from_docker(archive);
    std::erase_if(members_, [](const auto& member) {
        return !member.first.starts_with("blobs/") && member.first != "index.json" && member.first != "oci-layout";
    });
}

fs::path ImageLayout::store(const std::string& content) {
    fs::path file = folder_ / sha256(content);
    write_file(file, content, 0600, Durability::cached);
    return file;
}

void ImageLayout::convert_from_docker(const fs::path& archive) {
    const auto member = [&](const Json& name) {
        const auto found = members_.find(fs::path(scalar_text(name)).lexically_normal());
        return found == members_.end() ? fs::path() : found->second;
    };
    const auto descriptor = [&](const std::string& type, const fs::path& file) -> Json {
        if (file.empty()) refuse_archive(archive);
        const std::string digest = sha256_of_file(file);
        members_[blob_folder + digest] = file;
        return {{"mediaType", media_type + type}, {"digest", "sha256:" + digest}, {"size", fs::file_size(file)}};
    };
    if (member("manifest.json").empty()) refuse_archive(archive);
    Json manifests = Json::array();
    for (const auto& image : parse_json(read_file(member("manifest.json")), archive.string())) {
        const fs::path config_file = member(dig(image, "/Config"));
        const Json config = descriptor("config.v1+json", config_file);
        const Json details = parse_json(read_file(config_file), archive.string());
        Json layers = Json::array();
        for (const auto& name : dig(image, "/Layers")) {
            const std::string plain = text_at(details, fmt::format("/rootfs/diff_ids/{}", layers.size()));
            // Docker stores a repeated layer as a link to the first.
            const fs::path file =
                member(name).empty() ? member(blob_folder + plain.substr(plain.find(':') + 1)) : member(name);
            Json& layer = layers.emplace_back(descriptor("layer.v1.tar", file));
            if (layer["digest"] != plain) layer["mediaType"] = media_type + "layer.v1.tar+gzip";
        }
        const Json content{{"schemaVersion", 2},
                           {"mediaType", media_type + "manifest.v1+json"},
                           {"config", config},
                           {"layers", layers}};
        const Json manifest = descriptor("manifest.v1+json", store(content.dump()));
        if (dig(image, "/RepoTags").empty()) manifests.push_back(manifest);
        for (const auto& tag : dig(image, "/RepoTags"))
            manifests.emplace_back(manifest)["annotations"][name_annotation] = in_full(scalar_text(tag));
    }
    members_["index.json"] = store(Json{{"schemaVersion", 2}, {"manifests", manifests}}.dump());
    members_["oci-layout"] = store(Json{{"imageLayoutVersion", "1.0.0"}}.dump());
}

void ImageLayout::add_names(const std::map<std::string, std::string>& second_names) {
    if (second_names.empty() || !members_.contains("index.json")) return;
    const Json index = parse_json(read_file(members_.at("index.json")), "the index of an image's archive");
    Json longer = index;
    for (Json image : dig(index, "/manifests")) {
        const Strings names = names_of(image);
        if (names.empty() || !second_names.contains(names.front())) continue;
        image["annotations"] = {{name_annotation, second_names.at(names.front())}};
        longer["manifests"].push_back(image);
    }
    members_["index.json"] = store(longer.dump());
}

void ImageLayout::leave_out(const Strings& names) {
    if (names.empty() || !members_.contains("index.json")) return;
    Json index = parse_json(read_file(members_.at("index.json")), "the index of an image's archive");
    std::erase_if(index.at("manifests").get_ref<Json::array_t&>(), [&](const Json& image) {
        const Strings own = names_of(image);
        return std::find_first_of(own.begin(), own.end(), names.begin(), names.end()) != own.end();
    });
    members_["index.json"] = store(index.dump());
}

/// Null if it is absent or no JSON, which is for the runtime to report.
Json ImageLayout::document(const std::string& member) const {
    if (!members_.contains(member) || fs::file_size(members_.at(member)) > largest_catalogue) return {};
    Json parsed = Json::parse(read_file(members_.at(member)), nullptr, false);
    return parsed.is_object() ? parsed : Json();
}

void ImageLayout::find_images(const Json& index, int depth, std::vector<ImageLayers>& found) const {
    constexpr int deepest = 2;
    for (const auto& descriptor : dig(index, "/manifests")) {
        const Json manifest = document(blob_folder + hex_of(descriptor));
        if (depth < deepest) find_images(manifest, depth + 1, found);
        const Json config = document(blob_folder + hex_of(dig(manifest, "/config")));
        if (text_at(config, "/os") != "linux" || text_at(config, "/architecture") != "amd64") continue;
        ImageLayers& layers = found.emplace_back();
        for (const auto& layer : dig(manifest, "/layers")) {
            const std::string diff_id = text_at(config, fmt::format("/rootfs/diff_ids/{}", layers.size()));
            const auto file = members_.find(blob_folder + hex_of(layer));
            if (file == members_.end()) break;
            layers.push_back({file->second, fs::file_size(file->second), hex_of(layer), diff_id,
                              layers.empty() ? diff_id : "sha256:" + sha256(layers.back().chain_id + " " + diff_id)});
        }
    }
}

std::vector<ImageLayers> ImageLayout::images() const {
    std::vector<ImageLayers> found;
    find_images(document("index.json"), 0, found);
    return found;
}

ImageLayout::Amount ImageLayout::write_without(const std::set<std::string>& known, const fs::path& archive) const {
    ArchiveWriter writer(archive);
    Amount amount;
    for (const auto& [name, file] : members_) {
        const bool is_known = name.starts_with(blob_folder) && known.contains(name.substr(blob_folder.size()));
        (is_known ? amount.left_out : amount.written) += fs::file_size(file);
        if (!is_known) writer.add_file(name, file);
    }
    writer.close();
    return amount;
}

}  // namespace kci
