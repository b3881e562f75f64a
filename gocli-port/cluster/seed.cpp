#include "cluster/seed.hpp"

#include "base/digest.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"
#include "vm/initrd.hpp"

namespace kci {

void write_seeded_initrd(const Cluster& cluster, const FileViews& files, SeedImages images, const fs::path& initrd) {
    const ClusterPaths& paths = cluster.paths;
    const fs::path tar = initrd.parent_path() / "seed.tar", cpio = initrd.parent_path() / "seed.cpio";
    ArchiveWriter contents(tar);
    contents.add_files(files);
    contents.add("/etc/machine-id", random_hex(32) + "\n");
    contents.add("/etc/ssh/authorized_keys", read_ssh_key(paths.client_key()).public_line);
    contents.add("/etc/ssh/ssh_host_ed25519_key", read_file(paths.host_key()), 0600);
    std::string own_modules;
    for (const auto& file : list_directory(paths.image())) {
        if (file.extension() != ".ko") continue;
        const std::string in_node = "/var/lib/kci/" + file.filename().string();
        contents.add_file(in_node, file);
        if (file.filename().string().starts_with("own-")) own_modules += in_node + "\n";
    }
    if (!own_modules.empty()) contents.add("/var/lib/kci/own-modules", own_modules);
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

    extend_initrd(paths.image() / "initrd", cpio, initrd);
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
