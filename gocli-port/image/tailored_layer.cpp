#include "image/tailored_layer.hpp"

#include "base/digest.hpp"
#include "documents/embedded.hpp"
#include "image/base_layer.hpp"
#include "image/build_guest.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"
#include "vm/initrd.hpp"

namespace kci {
namespace {

const std::string tailoring_folder = "templates/tailoring/";

/// An emulated CPU takes longer to unpack a module than to load it.
void add_kernel_module(ArchiveWriter& payload, const std::string& name, const std::string& content,
                       const fs::path& scratch) {
    write_file(scratch, content, 0600, Durability::cached);
    Decompressor packed(scratch);
    std::string plain;
    for (auto piece = packed.next(); !piece.empty(); piece = packed.next()) plain += piece;
    payload.add(name.substr(0, name.rfind(".ko")) + ".ko", plain);
}

void add_own_kernel(ArchiveWriter& payload, const fs::path& package, const fs::path& work) {
    read_package(package, [&](const std::string& path, const auto& read) {
        const std::string name = path.starts_with("lib/") ? "usr/" + path : path;
        if (name.starts_with("boot/vmlinuz-")) {
            write_file(work / "vmlinuz", read(), 0644);
            payload.add("tailoring/release", name.substr(name.find('-') + 1));
        } else if (name.starts_with("usr/lib/modules/") && contains(fs::path(name).filename().string(), ".ko")) {
            add_kernel_module(payload, name, read(), work / "module");
        } else if (name.starts_with("usr/lib/modules/") || name.starts_with("boot/config-")) {
            payload.add(name, read());
        }
        return true;
    });
}

/// Runs a part's script `make` in a throwaway Debian tree. That work would take an emulated CPU minutes.
void add_part(ArchiveWriter& payload, const std::string& part, const std::string& packages, const fs::path& work,
              const Secret& debian_mirror) {
    ArchiveWriter sources(work / "sources.tar");
    sources.add_files(embedded_tree(tailoring_folder + part));
    sources.close();
    run_mmdebstrap(work,
                   {"--include=" + packages, "--customize-hook=tar-in sources.tar /tmp",
                    "--customize-hook=chroot \"$1\" /tmp/make",
                    fmt::format("--customize-hook=download /{0}.tar {0}.tar", part), "--format=null"},
                   "-", debian_mirror);
    payload.add_file("tailoring/" + part + ".tar", work / (part + ".tar"));
}

void write_tailoring_initrd(const fs::path& original, const fs::path& initrd, const fs::path& work) {
    ArchiveWriter added(work / "init.cpio", ArchiveWriter::Format::cpio);
    added.add("init", embedded(tailoring_folder + "init"), 0755);
    added.close();
    fs::remove(initrd);
    extend_initrd(original, work / "init.cpio", initrd);
}

}  // namespace

std::string Tailoring::key() const {
    return short_digest(Json{kernel_digest, selinux, keepalived, embedded_tree("templates/tailoring")}.dump());
}

void build_tailored_layer(const fs::path& folder, const fs::path& plain, const Tailoring& tailoring,
                          const HostFacts& host, const Secret& debian_mirror) {
    constexpr std::uint64_t room_for_initrd = 256 * MiB;
    const fs::path work = folder / "work";
    fs::create_directory(work);
    ArchiveWriter payload(work / "payload.tar");
    payload.add("tailoring/apply", embedded(tailoring_folder + "apply"), 0755);
    if (!tailoring.kernel.empty()) add_own_kernel(payload, tailoring.kernel, work);
    if (tailoring.selinux) add_part(payload, "selinux", "policycoreutils,bzip2", work, debian_mirror);
    if (tailoring.keepalived) add_part(payload, "keepalived", "keepalived", work, debian_mirror);
    payload.close();

    for (const auto& name : provider_layer_files) link_or_copy(plain / name, folder / name);
    write_tailoring_initrd(plain / "initrd-cloud", folder / "initrd-cloud", work);
    create_sparse_file(work / "results.tar", room_for_initrd);
    run_build_guest(folder, host, {"work/payload.tar", "work/results.tar"}, [&] {
        fs::copy_file(plain / "provider.qcow2", folder / "provider.qcow2");
        fs::permissions(folder / "provider.qcow2", fs::perms::owner_write, fs::perm_options::add);
    });

    const auto replace = [&](const std::string& name, const fs::path& with) {
        fs::remove(folder / name);
        link_or_copy(with, folder / name);
    };
    replace("initrd-cloud", plain / "initrd-cloud");
    if (!tailoring.kernel.empty()) {
        unpack_files(work / "results.tar", [&](const std::string&) { return work / "initrd"; });
        for (const std::string name : {"vmlinuz", "initrd"}) {
            for (const char* flavour : {"-cloud", "-generic"}) replace(name + flavour, work / name);
        }
    }
    for (const auto& name : driver_layer_files) {
        if (fs::exists(plain / name)) link_or_copy(plain / name, folder / name);  // as in an imported image
    }
    remove_tree(work);
    ImageFacts facts = read_image_facts(plain);
    facts.id = random_hex(16);
    write_image_facts(folder, facts);
}

}  // namespace kci
