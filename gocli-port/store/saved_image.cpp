#include "store/saved_image.hpp"

#include "base/digest.hpp"
#include "model/addressing.hpp"
#include "qemu/qemu_command.hpp"
#include "store/format.hpp"
#include "store/migrations.hpp"
#include "system/sparse_file.hpp"
#include "system/waiting.hpp"
#include "vm/disk.hpp"

namespace kci {

void fields(Codec& codec, MemoryHost& value) {
    codec.required("qemu", value.qemu);
    codec.required("accel", value.accel);
    codec.required("cpu", value.cpu);
    codec.optional("nested", value.nested);
    codec.optional("vendor", value.vendor);
}

void fields(Codec& codec, SavedContents& value) {
    codec.required("created", value.created);
    codec.required("disks", value.disks);
    codec.optional("memory", value.memory);
    codec.optional("mapped", value.mapped);
    codec.optional("roots", value.roots);
}

namespace {

const Format saved_format{{saved_image_from_version_1}};

std::string copy_into(const fs::path& from, const fs::path& to, const fs::path& disk) {
    make_private_directory((to / disk).parent_path());
    return copy_disk(from / disk, to / disk);
}

bool is_ram_file(const fs::path& file) { return file.filename() == ram_file(file.stem()); }

void require_sum(const fs::path& file, const std::string& sum, const std::function<std::string(const fs::path&)>& of) {
    if (!fs::exists(file) || of(file) != sum) fail<Damaged>("{} is damaged: its checksum is wrong", file.string());
}

}  // namespace

MemoryHost MemoryHost::of(const HostFacts& host) {
    return {host.qemu_version, host.accel, short_digest(host.cpu_identity), host.nested_kvm(), host.cpu_vendor};
}

SavedContents read_saved_contents(const fs::path& folder) {
    return saved_format.read<SavedContents>(folder / "saved.json");
}

int saved_image_version() { return saved_format.version(); }

void check_layers(const ClusterPaths& cluster) {
    SavedContents origin;
    // A record that is absent or damaged says nothing of the layers.
    breakage_of([&] { origin = read_saved_contents(cluster.origin()); });
    for (const auto& [name, checksum] : origin.mapped) {
        if (const fs::path file = cluster.root / name; file.parent_path() == cluster.layers() && fs::exists(file))
            require_sum(file, checksum, quick_checksum);
    }
}

fs::path memory_file(const fs::path& folder, int node) { return folder / (node_name(node) + "-memory.zst"); }

std::optional<SavedImage> SavedImage::lease(const fs::path& folder) {
    if (!fs::exists(folder)) return std::nullopt;
    Lock lease(lock_of(folder), folder.filename(), Lock::Mode::shared);
    return fs::exists(folder) ? std::optional(SavedImage(folder, std::move(lease))) : std::nullopt;
}

bool SavedImage::remove(const fs::path& folder) {
    const auto lock = Lock::if_free(lock_of(folder));
    if (lock) discard_directory(folder);
    return lock.has_value();
}

void SavedImage::copy_disks_to(const fs::path& destination) const {
    for (const auto& disk : contents.disks)
        require_sum(folder / disk.first, disk.second,
                    [&](auto&) { return copy_into(folder, destination, disk.first); });
}

void SavedImage::check_mapped_files() const {
    for (const auto& [name, checksum] : contents.mapped) require_sum(folder / name, checksum, quick_checksum);
}

void SavedImage::check_whole() const {
    check_mapped_files();
    for (const auto& [disk, digest] : contents.disks) require_sum(folder / disk, digest, disk_digest);
}

void SavedImage::blaming_damage(const std::function<void()>& use) const {
    try {
        use();
    } catch (const std::exception&) {
        throw_if_interrupted();
        check_mapped_files();  // damage can also make a VM hang
        throw;
    }
}

std::vector<fs::path> SavedImage::ram_files(int node) const {
    std::vector<fs::path> files;
    for (const auto& entry : contents.mapped) {
        if (entry.first.starts_with(node_name(node) + "/")) files.push_back(folder / entry.first);
    }
    return files;
}

void SavedImageDraft::add_disk(const fs::path& root, const fs::path& disk) {
    if (!contents_.disks.contains(disk)) contents_.disks[disk] = copy_into(root, folder(), disk);
}

void SavedImageDraft::add_root_layer(const ClusterPaths& cluster, int node) {
    const fs::path layers = ClusterPaths{folder()}.layers();
    make_private_directory(layers);
    if (contents_.roots.empty() && fs::exists(cluster.layers())) link_tree(cluster.layers(), layers);
    const std::string name = contents_.roots[node_name(node)] = random_hex(16) + ".qcow2";
    copy_sparse_file(cluster.node(node) / "root.qcow2", layers / name);
}

void SavedImageDraft::add_checksums_of(const SavedImage& base) {
    for (const auto& [name, checksum] : base.contents.mapped) {
        if (std::error_code absent; fs::equivalent(base.folder / name, folder() / name, absent))
            contents_.mapped[name] = checksum;
    }
}

void SavedImageDraft::commit(const std::optional<MemoryHost>& memory, std::int64_t created) {
    for (const fs::path name : files_under(folder())) {
        if (contents_.mapped.contains(name)) continue;
        if (is_ram_file(name) || folder() / name.parent_path() == ClusterPaths{folder()}.layers())
            contents_.mapped[name] = quick_checksum(folder() / name);
    }
    contents_.created = created;
    contents_.memory = memory;
    saved_format.write(folder() / "saved.json", contents_);
    staged_.commit();
    lock_.reset();
}

}  // namespace kci
