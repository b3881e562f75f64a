#include "cluster/seed.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "system/archive.hpp"

namespace kci {

// The kernel unpacks one archive after another, so the seed is simply appended to the initrd.
void write_seeded_initrd(const Cluster& cluster, FileTree files, const fs::path& initrd) {
    const ClusterPaths& paths = cluster.paths;
    const fs::path tar = initrd.parent_path() / "seed.tar", cpio = initrd.parent_path() / "seed.cpio";
    files["/etc/machine-id"] = random_hex(32) + "\n";
    files["/etc/ssh/authorized_keys"] = read_ssh_key(paths.client_key()).public_line;
    ArchiveWriter contents(tar);
    contents.add_files(files);
    contents.add("/etc/ssh/ssh_host_ed25519_key", read_file(paths.host_key()), 0600);
    if (cluster.spec.machine.vgpu_module)
        contents.add("/var/lib/kci/kci_vgpu.ko", read_file(paths.image() / "kci_vgpu.ko"), 0644);
    contents.close();

    ArchiveWriter seed(cpio, ArchiveWriter::Format::cpio);
    seed.add_directory("seed");
    seed.add_directory("seed/images");
    seed.add_file("seed/files.tar", tar);
    seed.add_file("seed/images/tools.tar", paths.image() / "tools.tar");
    if (cluster.spec.builtin_driver) seed.add_file("seed/images/driver.tar", paths.image() / "driver.tar");
    seed.close();

    std::string stock = read_file(paths.image() / "initrd");
    stock.resize((stock.size() + 511) / 512 * 512);
    const Fd output = open_file(initrd, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(output.get(), stock, initrd);
    write_all(output.get(), read_file(cpio), initrd);
    fs::remove(tar);
    fs::remove(cpio);
}

}  // namespace kci
