#include "store/entry_kinds.hpp"

#include "base/digest.hpp"
#include "store/seal.hpp"

namespace kci {
namespace {

using Proof = EntryKind::Proof;

/// The first that fits counts.
const std::vector<EntryKind> entry_kinds{
    {"warm", "", Proof::saved_image, {"saved.json"}, {}, true},
    {"downloads", "container-", Proof::seal, {pulled_image_file}},
    {"downloads", "conda-"},
    {"downloads", "program-"},
    {"downloads", "", Proof::file_name},
    {"images",
     "base-",
     Proof::seal,
     {"base.qcow2", "parts/vmlinuz-cloud", "parts/initrd-cloud", "parts/vmlinuz-generic", "parts/initrd-generic"}},
    {"images", "driver-", Proof::seal, driver_layer_files},
    {"images", "release-", Proof::seal, release_layer_files, {}, true},
    {"images", "module-", Proof::seal, {"modules.order"}, {}, true},
    {"images", "vgpu-", Proof::seal, {vgpu_module_file}, {}, true},
    {"images", "", Proof::seal, provider_layer_files, {"image.json"}, true}};

}  // namespace

const EntryKind& kind_of_entry(const fs::path& folder) {
    // The name of a user's provider may start like any other.
    if (fs::exists(folder / "image.json")) return entry_kinds.back();
    for (const auto& kind : entry_kinds) {
        if (folder.parent_path().filename() == kind.area && folder.filename().string().starts_with(kind.prefix))
            return kind;
    }
    return entry_kinds.back();
}

std::optional<std::string> damage_in_entry(const fs::path& folder) {
    const EntryKind& kind = kind_of_entry(folder);
    for (const auto& name : kind.unsealed) {
        if (!fs::exists(folder / name)) return (folder / name).string() + " is missing";
    }
    if (kind.proof == Proof::seal) return damage_in(folder, kind.files);
    if (kind.proof == Proof::saved_image) return std::nullopt;
    const fs::path file = downloaded_file(folder);
    if (file.empty()) return folder.string() + " holds no download";
    return sha256_of_file(file) == file.filename() ? std::nullopt
                                                   : std::optional(file.string() + " has the wrong checksum");
}

fs::path downloaded_file(const fs::path& folder) {
    for (const auto& file : list_directory(folder)) {
        if (is_hex(file.filename().string(), 64)) return file;
    }
    return {};
}

}  // namespace kci
