#include "image/transfer.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "image/base_layer.hpp"
#include "image/driver_layer.hpp"
#include "image/provider_layer.hpp"
#include "settings/values.hpp"
#include "store/format.hpp"
#include "store/paths.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

const Format export_format{.remedy = "Copy or export it again."};
const std::string manifest_name = "export.json";
constexpr std::uint64_t largest_description = 4 * MiB;

Strings exported_files() {
    Strings names = provider_layer_files;
    append(names, driver_layer_files);
    names.emplace_back("image.json");
    return names;
}

}  // namespace

void export_image(const NodeImage& image, const fs::path& file) {
    require_no_mirror_login(image.provider_layer);
    const auto source = [&](const std::string& name) {
        return (includes(driver_layer_files, name) ? image.driver_layer : image.provider_layer) / name;
    };
    Json manifest{{"version", export_format.version()}};
    for (const auto& name : exported_files()) manifest["sha256"][name] = sha256_of_file(source(name));
    StagedFile staged(file);
    ArchiveWriter archive(staged.path(), ArchiveWriter::Format::zstd_tar);
    archive.add(manifest_name, pretty(manifest));
    for (const auto& name : exported_files()) archive.add_file(name, source(name), name == "kubectl" ? 0755 : 0644);
    archive.close();
    sync_path(staged.path());
    staged.commit(0644);  // it holds no secret
}

ImageFacts import_image(const fs::path& file, const fs::path& store) {
    const fs::path arrival = imported_layer(store, "arriving", "image");
    const Lock arrival_lock(lock_of(arrival), "another import");
    const StagedDirectory staged(arrival);
    const Strings names = exported_files();
    unpack_files(file, [&](const std::string& name) {
        return name == manifest_name || includes(names, name) ? staged.path() / name : fs::path();
    });
    if (!fs::exists(staged.path() / manifest_name))
        fail("{} is not a node image. Give a file from `kci image export`.", file.string());
    for (const std::string& name : {manifest_name, std::string("image.json")}) {
        if (fs::exists(staged.path() / name) && fs::file_size(staged.path() / name) > largest_description)
            fail("{} is damaged: its {} is larger than {}.", file.string(), name, size_text(largest_description));
    }
    const Json manifest = export_format.read<Json>(staged.path() / manifest_name);
    for (const auto& name : names) {
        if (!fs::exists(staged.path() / name) ||
            text_at(manifest, "/sha256/" + name) != sha256_of_file(staged.path() / name)) {
            fail("{} is damaged: the checksum of its {} is wrong. Copy or export it again.", file.string(), name);
        }
    }
    ImageFacts facts = read_image_facts(staged.path());
    const std::string version = text_at(facts.variables, "/kubernetesVersion");
    if (!is_safe_name(facts.provider) || !is_safe_name(facts.runtime) || !version.starts_with("v1.") ||
        contains(version, "/"))
        fail("{} is damaged: it names no provider and version.", file.string());
    const fs::path layer = imported_layer(store, facts.provider, minor_of(version), facts.runtime);
    CacheSlot(layer, "the node image of " + facts.provider).fill([&](const fs::path& folder) {
        for (const auto& part : list_directory(staged.path())) fs::rename(part, folder / part.filename());
    });
    return facts;
}

}  // namespace kci
