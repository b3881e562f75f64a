#include "image/base_layer.hpp"

#include <fcntl.h>
#include "base/digest.hpp"
#include "base/http.hpp"
#include "base/url.hpp"
#include "documents/embedded.hpp"
#include "system/archive.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

constexpr std::uint64_t root_disk_size = 50 * GiB;

Json base_recipe(const ContainerRuntime& runtime) {
    return render_template("image/base.yaml", runtime.variables).front();
}

void bootstrap_debian(const fs::path& folder, const ContainerRuntime& runtime, const Secret& debian_mirror) {
    ArchiveWriter overlay(folder / "overlay.tar");
    overlay.add_files(overlay_files(runtime));
    overlay.close();

    run_mmdebstrap(
        folder,
        {"--include=" + join(base_recipe(runtime).at("packages").get<Strings>(), ","),
         "--customize-hook=tar-in overlay.tar /", "--customize-hook=chroot \"$1\" /usr/local/lib/kci/customize",
         "--customize-hook=tar-out /parts parts.tar", "--customize-hook=rm -r \"$1/parts\""},
        "root.tar", debian_mirror);
    unpack_files(folder / "parts.tar",
                 [&](const std::string& name) { return folder / "parts" / fs::path(name).filename(); });
}

/// fakeroot keeps the owners between tar and mke2fs, while the files on disk stay the user's own.
void make_disk(const fs::path& folder) {
    Phase::detail("making the disk");
    create_sparse_file(folder / "base.raw", root_disk_size);
    fs::create_directory(folder / "tree");
    const std::string script =
        "tar --numeric-owner -xpf root.tar -C tree; \"$0\" -q -t ext4 -N 1000000 -J size=64 -m 1 -d tree base.raw";
    // fakeroot ends its daemon on SIGINT, but not on SIGTERM.
    run_checked({.argv = {"fakeroot", "sh", "-ec", script, find_program("mke2fs").value_or("mke2fs")},
                 .directory = folder,
                 .stop_signal = SIGINT});
    run_checked(
        {.argv = {"qemu-img", "convert", "-f", "raw", "-O", "qcow2", "base.raw", "base.qcow2"}, .directory = folder});
}

}  // namespace

FileTree overlay_files(const ContainerRuntime& runtime) {
    FileTree files = runtime.files;
    for (const auto& [path, content] : embedded_tree("templates/image/root"))
        files[path] = substitute_text(content, runtime.variables);
    return files;
}

void run_mmdebstrap(const fs::path& folder, const Strings& options, const std::string& target,
                    const Secret& debian_mirror) {
    // Root uses a namespace too, so that no mount can outlive the build.
    Command command{.argv = {"mmdebstrap", "--mode=unshare", "--variant=apt", "--architectures=amd64", "--verbose",
                             "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/man/*",
                             "--dpkgopt=path-exclude=/usr/share/locale/*"},
                    .directory = folder,
                    .environment = {{"INITRD", "No"}, {"TMPDIR", bootstrap_scratch}, {"LC_ALL", "C"}},
                    .log = folder / "build.log"};
    const Url mirror = Url::of(debian_mirror.reveal());
    const StagedFile login(folder / "login");
    const std::string place = "/etc/apt/auth.conf.d/kci.conf";
    if (!mirror.user.empty()) {
        // In the URL it would show in the host's list of processes, and stay in the image's list of sources.
        const std::string &user = mirror.user.reveal(), &password = mirror.password.reveal();
        if ((user + password).find_first_of(" \t\r\n") != std::string::npos)
            refuse(
                "the login in KUBEVIRTCI_DEBIAN_MIRROR has a blank in it, which apt's file of logins cannot hold. Use "
                "another one.");
        write_all(open_file(login.path(), O_WRONLY).get(),
                  fmt::format("machine {}://{} login {} password {}\n", mirror.scheme, mirror.host, user, password),
                  login.path());
        append(command.argv, {fmt::format("--setup-hook=install -D -m 600 /dev/null \"$1{}\"", place),
                              fmt::format("--setup-hook=upload {} {}", login.path().filename().string(), place)});
    }
    append(command.argv, options);
    if (!mirror.user.empty()) command.argv.push_back(fmt::format("--customize-hook=rm \"$1{}\"", place));
    append(command.argv, {text_at(render_template("image/base.yaml"), "/0/suite"), target});
    if (!debian_mirror.empty()) command.argv.push_back(mirror.without_login);
    run_checked(command, [&] {
        throw_if_interrupted();
        Phase::detail(last_lines(read_file(command.log), 1));
    });
}

std::string base_layer_key(const ContainerRuntime& runtime) {
    return short_digest(Json::array({base_recipe(runtime), overlay_files(runtime)}).dump());
}

void build_base_layer(const fs::path& folder, const ContainerRuntime& runtime, const Secret& debian_mirror) {
    bootstrap_debian(folder, runtime, debian_mirror);
    make_disk(folder);
    for (const char* scrap : {"overlay.tar", "parts.tar", "root.tar", "tree", "base.raw"}) remove_tree(folder / scrap);
}

void require_no_mirror_login(const fs::path& layer) {
    const std::string_view source_line = "deb http";
    read_extents(layer / "base.qcow2", [&](std::uint64_t, std::string_view data) {
        // The file is small, and begins where a block does.
        for (auto at = data.find(source_line); at != data.npos; at = data.find(source_line, at + 1)) {
            const std::string_view address = data.substr(at + 4, data.find_first_of(" \n", at + 4) - at - 4);
            if (at % 512 == 0 && looks_secret(address))
                fail(
                    "an earlier kci has left the login of KUBEVIRTCI_DEBIAN_MIRROR in this node image. "
                    "Run `kci image prune --all`, and build it again.");
        }
    });
}

}  // namespace kci
