#include "jobs/runner_image.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "documents/embedded.hpp"
#include "image/driver_layer.hpp"
#include "image/oci.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

using ImageFiles = std::map<std::string, fs::path>;

void add_program(ImageFiles& files, const std::string& name, const std::string& origin) {
    const auto program = find_program(name);
    if (!program) refuse("{}{} is not on PATH. Install it.", origin, printable(name));
    files.merge(with_libraries(*program, "/usr/bin" / program->filename()));
}

/// QEMU finds its firmware and its modules from where it lies.
std::string add_qemu(ImageFiles& files, const std::string& qemu) {
    if (!find_program(qemu)) refuse("{} is not on PATH. Install qemu-system-x86, or set KUBEVIRTCI_QEMU.", qemu);
    const fs::path program = fs::canonical(find_program(qemu).value());
    files.merge(with_libraries(program, program));
    for (const fs::path folder : split(run_checked({.argv = {program, "-L", "help"}}), '\n')) {
        for (const auto& file : list_directory(folder)) {
            if (fs::is_regular_file(file)) files[file.lexically_normal()] = file;
        }
    }
    for (const char* modules : {"lib/x86_64-linux-gnu/qemu", "lib64/qemu", "lib/qemu"}) {
        for (const auto& file : list_directory(program.parent_path().parent_path() / modules)) {
            const std::string name = file.filename();
            if (name.starts_with("accel-") || name.starts_with("hw-display-")) files.merge(with_libraries(file, file));
        }
    }
    return program;
}

}  // namespace

void write_runner_image(const fs::path& file, const std::string& name, const std::string& qemu,
                        const Strings& more_programs) {
    const Json contents = render_template("lanes/image.yaml").front();
    ImageFiles files = with_libraries(own_executable(), "/usr/bin/kci");
    if (const auto driver = find_driver_build(own_executable().parent_path())) {
        files.insert(driver->driver.begin(), driver->driver.end());
        for (const auto& program : {driver->probe, driver->enforcer}) files["/usr/bin" / program.filename()] = program;
    }
    Strings environment = contents.at("environment");
    environment.push_back("KUBEVIRTCI_QEMU=" + add_qemu(files, qemu));
    for (const std::string program : contents.at("programs")) add_program(files, program, "");
    for (const std::string program : contents.at("programsIfPresent")) {
        if (find_program(program)) add_program(files, program, "");
    }
    if (!find_program("skopeo")) warn("skopeo is not installed, so the Jobs cannot use a shared cache in a registry.");
    for (const auto& program : more_programs) add_program(files, program, "--with: ");
    for (const std::string data : contents.at("filesIfPresent")) {
        if (fs::is_regular_file(data)) files[data] = data;
    }

    const StagedDirectory layers(file.string() + "-" + random_hex(8));
    ArchiveWriter frame(layers.path() / "frame.tar");
    for (const std::string folder : contents.at("writableFolders")) frame.add_directory(folder, 01777);
    frame.add_files(contents.at("texts").get<FileTree>());
    frame.close();
    StagedFile staged(file);
    write_oci_archive(staged.path(),
                      {{.name = name,
                        .layers = {layers.path() / "frame.tar",
                                   write_layer(layers.path() / "programs.tar", files, {{"/bin", "usr/bin"}})},
                        .command = {"kci"},
                        .environment = environment,
                        .user = contents.at("user"),
                        .folder = contents.at("workingFolder")}});
    staged.commit(0644);
}

}  // namespace kci
