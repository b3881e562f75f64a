#include "cluster/seed.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"

namespace kci {

// The kernel unpacks one archive after another, so the seed is simply appended to the initrd.
void write_seeded_initrd(const Cluster& cluster, const FileViews& files, SeedImages images, const fs::path& initrd) {
    const ClusterPaths& paths = cluster.paths;
    const fs::path tar = initrd.parent_path() / "seed.tar", cpio = initrd.parent_path() / "seed.cpio";
    ArchiveWriter contents(tar);
    contents.add_files(files);
    contents.add("/etc/machine-id", random_hex(32) + "\n");
    contents.add("/etc/ssh/authorized_keys", read_ssh_key(paths.client_key()).public_line);
    contents.add("/etc/ssh/ssh_host_ed25519_key", read_file(paths.host_key()), 0600);
    for (const auto& file : list_directory(paths.image())) {
        if (file.extension() == ".ko") contents.add_file("/var/lib/kci/" + file.filename().string(), file);
    }
    if (const std::string program = policy_enforcer_of(cluster); !program.empty())
        contents.add(policy_enforcer_path, program, 0755);
    contents.close();

    ArchiveWriter seed(cpio, ArchiveWriter::Format::cpio);
    seed.add_directory("seed");
    seed.add_directory("seed/images");
    seed.add_file("seed/files.tar", tar);
    if (images == SeedImages::none) {
        seed.add("seed/images/none", "");  // the initrd fails on an empty folder
    } else {
        const std::string& build = cluster.record.driver_build;
        seed.add_file("seed/images/tools.tar", paths.driver_file(build, "tools.tar"));
        if (cluster.spec.builtin_driver)
            seed.add_file("seed/images/driver.tar", paths.driver_file(build, "driver.tar"));
    }
    seed.close();

    fs::copy_file(paths.image() / "initrd", initrd, fs::copy_options::overwrite_existing);
    fs::permissions(initrd, fs::perms::owner_read | fs::perms::owner_write);
    fs::resize_file(initrd, (fs::file_size(initrd) + 511) / 512 * 512);
    const Fd input = open_file(cpio, O_RDONLY), output = open_file(initrd, O_WRONLY | O_APPEND);
    std::string buffer(MiB, '\0');
    while (const auto got = read_some(input.get(), buffer.data(), buffer.size(), cpio))
        write_all(output.get(), {buffer.data(), got}, initrd);
    fs::remove(tar);
    fs::remove(cpio);
}

std::string policy_enforcer_in(const fs::path& tools) {
    std::string program;
    // What is wrong with the archive is reported where its image is loaded.
    breakage_of([&] { program = read_archived(tools, {policy_enforcer}, 64 * MiB)[policy_enforcer]; });
    return program;
}

std::string policy_enforcer_of(const Cluster& cluster) {
    return policy_enforcer_in(cluster.paths.driver_file(cluster.record.driver_build, "tools.tar"));
}

}  // namespace kci
