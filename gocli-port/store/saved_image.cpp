#include "store/saved_image.hpp"

#include "base/digest.hpp"
#include "model/addressing.hpp"
#include "store/format.hpp"
#include "store/migrations.hpp"
#include "system/waiting.hpp"
#include "vm/disk.hpp"

namespace kci {

void fields(Codec& codec, MemoryHost& value) {
    codec.required("qemu", value.qemu);
    codec.required("accel", value.accel);
    codec.required("cpu", value.cpu);
    codec.optional("nested", value.nested);
}

void fields(Codec& codec, SavedContents& value) {
    codec.required("created", value.created);
    codec.required("disks", value.disks);
    codec.optional("memory", value.memory);
}

namespace {

const Format saved_format{{saved_image_from_version_1}};

std::string copy_into(const fs::path& from, const fs::path& to, const fs::path& disk) {
    make_private_directory((to / disk).parent_path());
    return copy_disk(from / disk, to / disk);
}

}  // namespace

MemoryHost MemoryHost::of(const HostFacts& host) {
    return {host.qemu_version, host.accel, short_digest(host.cpu_identity), host.nested_kvm()};
}

SavedContents read_saved_contents(const fs::path& folder) {
    return saved_format.read<SavedContents>(folder / "saved.json");
}

int saved_image_version() { return saved_format.version(); }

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
    for (const auto& [disk, digest] : contents.disks) {
        if (!fs::exists(folder / disk) || copy_into(folder, destination, disk) != digest)
            fail<Damaged>("{} is damaged: its checksum is wrong", (folder / disk).string());
    }
}

void SavedImageDraft::add_disk(const fs::path& root, const fs::path& disk) {
    if (!contents_.disks.contains(disk)) contents_.disks[disk] = copy_into(root, folder(), disk);
}

void SavedImageDraft::commit(const std::optional<MemoryHost>& memory) {
    contents_.created = unix_time();
    contents_.memory = memory;
    saved_format.write(folder() / "saved.json", contents_);
    staged_.commit();
}

}  // namespace kci
