#include "supply/overlay_layers.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/digest.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

const std::string whiteout_prefix = ".wh.", opaque_marker = ".wh..wh..opq";
constexpr std::uint64_t tar_block = 512;

/// Without leading, trailing and doubled slashes. It is empty for the root.
std::string plain_name(const std::string& name) {
    Strings parts;
    for (const fs::path& part : fs::path(name).relative_path()) {
        if (part == "..") fail("{} leads upwards", name);
        if (!part.empty() && part != ".") parts.push_back(part);
    }
    return join(parts, "/");
}

ArchiveEntry new_folder(const std::string& name) { return {name, S_IFDIR | 0755}; }

/// `tar` would read on, and the runtimes do not.
void require_only_padding(const fs::path& tar, std::uint64_t from) {
    const Fd file = open_file(tar, O_RDONLY);
    ::lseek(file.get(), static_cast<off_t>(from), SEEK_SET);
    std::string rest(MiB, '\0');
    const std::size_t size = read_some(file.get(), rest.data(), rest.size(), tar);
    if (size == rest.size() || size % tar_block != 0 || rest.find_first_not_of('\0') != rest.npos ||
        fs::file_size(tar) % tar_block != 0)
        fail("it does not end as a tar archive should");
}

/// What one layer puts into its folder of overlayfs.
class LayerTree {
  public:
    /// It is empty for the lowest layer.
    using FolderBelow = std::function<ArchiveEntry(const std::string&)>;
    explicit LayerTree(FolderBelow folder_below) : folder_below_(std::move(folder_below)) {}

    void add(ArchiveEntry entry) {
        const fs::path path = entry.name = plain_name(entry.name);
        const std::string parent = path.parent_path(), name = path.filename();
        if (path.empty()) return;
        const auto is_the_kernels = [](const auto& attribute) { return attribute.first.starts_with("trusted."); };
        if (std::ranges::any_of(entry.attributes, is_the_kernels) || entry.name == opaque_marker ||
            name == end_of_layer)
            fail("{} is unusual", entry.name);
        if (!folder_below_ && name.starts_with(whiteout_prefix)) fail("{} has nothing to hide", entry.name);
        add_implied_folder(parent);
        if (name == opaque_marker) {
            extra.try_emplace(parent, all.at(parent)).first->second.attributes["trusted.overlay.opaque"] = "y";
        } else if (name.starts_with(whiteout_prefix)) {
            const std::string hidden = path.parent_path() / name.substr(whiteout_prefix.size());
            if (hidden != plain_name(hidden)) fail("{} hides no file", entry.name);
            put(extra[hidden] = {hidden, S_IFCHR, entry.owner, entry.group});
        } else {
            if (!entry.twin.empty()) require_like_its_twin(entry);
            put(entry);
        }
    }

    std::map<std::string, ArchiveEntry> all;
    std::map<std::string, ArchiveEntry> extra;  // what the archive itself does not make

  private:
    void put(const ArchiveEntry& entry) {
        const auto known = all.find(entry.name);
        if (known != all.end() && !(S_ISDIR(known->second.mode) && S_ISDIR(entry.mode)))
            fail("{} is there twice", entry.name);
        all[entry.name] = entry;
        if (const auto early = extra.find(entry.name); early != extra.end())
            std::tie(early->second.mode, early->second.owner, early->second.group) =
                std::tie(entry.mode, entry.owner, entry.group);
    }

    /// `tar` ignores what a hard link says of its file, and the runtimes do not.
    void require_like_its_twin(const ArchiveEntry& link) const {
        const auto twin = all.find(plain_name(link.twin));
        const auto rights = [](const ArchiveEntry& one) {
            return std::tuple(one.mode & ALLPERMS, one.owner, one.group);
        };
        if (twin == all.end() || !S_ISREG(twin->second.mode) || rights(twin->second) != rights(link))
            fail("{} is an unusual hard link", link.name);
    }

    /// It keeps the owner and the mode that it has in the layers below.
    void add_implied_folder(const std::string& folder) {
        if (folder.empty()) return;
        if (const auto known = all.find(folder); known != all.end()) {
            if (!S_ISDIR(known->second.mode)) fail("{} is used as a folder", folder);
            return;
        }
        if (fs::path(folder).filename().string().starts_with(whiteout_prefix)) fail("{} is used as a folder", folder);
        add_implied_folder(fs::path(folder).parent_path());
        put(extra[folder] = folder_below_ ? folder_below_(folder) : new_folder(folder));
    }

    FolderBelow folder_below_;
};

}  // namespace

std::vector<fs::path> OverlayLayers::archives_of(std::size_t index) {
    const Converted& layer = converted(index);
    const fs::path end = folder_ / "end.tar";
    if (!fs::exists(end)) {
        ArchiveWriter writer(end);
        writer.add(end_of_layer, "");
        writer.close();
    }
    return {layer.preamble, layer.tar, end};
}

const OverlayLayers::Converted& OverlayLayers::converted(std::size_t index) {
    if (converted_.contains(index)) return converted_.at(index);
    make_private_directory(folder_);
    const fs::path tar = plain_tar_of(index), preamble = folder_ / fmt::format("{}-preamble.tar", index);
    LayerTree tree(index == 0 ? LayerTree::FolderBelow()
                              : [&](const std::string& name) { return folder_below(index, name); });
    require_only_padding(tar, list_archive(tar, [&](ArchiveEntry entry) { tree.add(std::move(entry)); }));
    ArchiveWriter writer(preamble, ArchiveWriter::Format::pax);
    for (const auto& [name, entry] : tree.extra) writer.add_empty(entry);
    writer.close();
    return converted_[index] = {tar, preamble, std::move(tree.all)};
}

ArchiveEntry OverlayLayers::folder_below(std::size_t index, const std::string& name) {
    while (index-- > 0) {
        const auto& files = converted(index).files;
        if (const auto found = files.find(name); found != files.end())
            return S_ISDIR(found->second.mode) ? found->second : new_folder(name);
    }
    return new_folder(name);
}

fs::path OverlayLayers::plain_tar_of(std::size_t index) {
    const ImageLayer& layer = layers.at(index);
    if (sha256_of_file(layer.file) != layer.digest) fail("it is damaged");
    if (layer.diff_id == "sha256:" + layer.digest) return layer.file;
    fs::path tar = folder_ / fmt::format("{}.tar", index);
    StagedFile staged(tar);
    const Fd output = open_file(staged.path(), O_WRONLY);
    Sha256 digest;
    Decompressor plain(layer.file);
    for (std::string_view piece; !(piece = plain.next()).empty(); throw_if_interrupted()) {
        digest.add(piece);
        write_all(output.get(), piece, tar);
    }
    if ("sha256:" + digest.hex() != layer.diff_id) fail("it is not the one that the image names");
    staged.commit(0600);
    return tar;
}

}  // namespace kci
