#pragma once

#include "model/host_facts.hpp"
#include "store/paths.hpp"
#include "system/waiting.hpp"

/// A whole cluster in a folder that never changes: its disks and, if it was running, its memory.
/// Warm entries, snapshots and the origins of clusters are all this.
namespace kci {

/// What saved memory was running on.
struct MemoryHost {
    std::string qemu;
    Accel accel = Accel::tcg;
    std::string cpu;  // a digest
    bool nested = false;
    std::string vendor;  // of the CPU; empty if it is not known

    static MemoryHost of(const HostFacts& host);
    /// Another QEMU is worth a try, since machine types are versioned. Another CPU would load it, and then crash.
    [[nodiscard]] bool runs_memory_of(const MemoryHost& saver, const Machine& machine) const {
        const bool looks_alike = machine.has_named_cpu() && (accel == Accel::tcg || vendor == saver.vendor);
        return accel == saver.accel && (cpu == saver.cpu || looks_alike) && (nested || !saver.nested);
    }
};

struct SavedContents {
    std::int64_t created = 0;
    std::optional<MemoryHost> memory;
    std::map<std::string, std::string> disks;  // digests, by path relative to the cluster's folder
    /// Quick checksums, by path, of the files that a restored cluster uses in place: RAM, and layers of root disks.
    std::map<std::string, std::string> mapped;
    std::map<std::string, std::string> roots;  // by node, the layer that its root disk is an overlay on
};

/// A snapshot is small and private. A mapped image is several times as large, and clusters share it.
enum class SavedForm { packed, mapped };

SavedContents read_saved_contents(const fs::path& folder);
int saved_image_version();
/// A cluster shares the layers of its root disks with others. One that differs from its origin's is `Damaged`.
void check_layers(const ClusterPaths& cluster);
fs::path memory_file(const fs::path& folder, int node);

/// A lease on an image. Any number of commands may hold one, and while they do nothing removes or replaces it.
class SavedImage {
  public:
    /// Nothing if there is no such image.
    static std::optional<SavedImage> lease(const fs::path& folder);
    /// False if it is leased.
    static bool remove(const fs::path& folder);

    fs::path folder;
    SavedContents contents;

    /// A disk whose checksum is wrong is `Damaged`.
    void copy_disks_to(const fs::path& destination) const;
    /// So is a mapped file.
    void check_mapped_files() const;
    /// Checks both, and copies nothing.
    void check_whole() const;
    /// If `use` fails and a mapped file is damaged, the error is that damage.
    void blaming_damage(const std::function<void()>& use) const;
    [[nodiscard]] bool is_mapped() const { return !contents.roots.empty(); }
    [[nodiscard]] std::vector<fs::path> ram_files(int node) const;

  private:
    SavedImage(const fs::path& files, Lock lease)
        : folder(files), contents(read_saved_contents(files)), lease_(std::move(lease)) {}

    Lock lease_;
};

/// An image that is being written. It takes the place of `folder` only when it is committed.
class SavedImageDraft {
  public:
    /// `lock` is the exclusive one of `folder`, so that no lease is held on an image that this replaces.
    SavedImageDraft(const fs::path& folder, Lock lock) : lock_(std::move(lock)), staged_(folder) {}

    [[nodiscard]] const fs::path& folder() const { return staged_.path(); }
    /// `disk` is relative to `root`, the cluster's folder.
    void add_disk(const fs::path& root, const fs::path& disk);
    /// Makes a layer of the node's root disk, and links those that it lies on.
    void add_root_layer(const ClusterPaths& cluster, int node);
    /// The files that it shares with `base` keep their checksums.
    void add_checksums_of(const SavedImage& base);
    /// `created` is the time of the oldest image that it was made from.
    void commit(const std::optional<MemoryHost>& memory, std::int64_t created = unix_time());

  private:
    std::optional<Lock> lock_;  // until it is committed
    StagedDirectory staged_;
    SavedContents contents_;
};

}  // namespace kci
