#include "image/provider_layer.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "documents/embedded.hpp"
#include "image/binaries.hpp"
#include "image/build_guest.hpp"
#include "image/gate_probe.hpp"
#include "image/oci.hpp"
#include "system/archive.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"
#include "vm/disk.hpp"

namespace kci {
namespace {

std::string repository_of(const std::string& image) { return image.substr(0, image.rfind(':')); }

std::string program_of(const std::string& image) { return fs::path(repository_of(image)).filename(); }

/// The word after `prefix` in what a program prints about itself.
std::string reported_version(const Strings& argv, const std::string& prefix) {
    const std::string text = run_checked({.argv = argv}, time_limit(60s, argv.front()));
    const auto start = text.find(prefix);
    if (start == text.npos) fail("{} does not tell its version", argv.front());
    return split(text.substr(start + prefix.size()), '\n').front();
}

/// Only drop-ins are checked with these, so a program that prints no help does not end the build.
std::map<std::string, FlagTypes> control_plane_flags(const fs::path& bin) {
    std::map<std::string, FlagTypes> flags;
    for (const std::string program : {"kube-apiserver", "kube-controller-manager", "kube-scheduler"}) {
        breakage_of([&] {
            flags[program] =
                parse_flag_help(run_checked({.argv = {bin / program, "--help"}}, time_limit(60s, program)));
        });
    }
    return flags;
}

/// etcd and CoreDNS are tagged with the versions that they really are. kubeadm chooses etcd's flags by its tag.
void retag(ImageFacts& facts, const fs::path& bin, const fs::path& parts) {
    const std::string etcd = fs::exists(bin / "etcd") ? reported_version({bin / "etcd", "--version"}, "etcd Version: ")
                                                      : trim(read_file(parts / "etcd-version"));
    facts.variables["etcdTag"] = etcd + "-0";
    facts.variables["corednsTag"] = "v" + reported_version({bin / "coredns", "-version"}, "CoreDNS-");
    for (auto& image : facts.container_images) {
        const std::string program = program_of(image);
        if (facts.variables.contains(program + "Tag"))
            image = repository_of(image) + ":" + text_at(facts.variables, "/" + program + "Tag");
        if (program == "coredns" || program == "pause") facts.variables[program + "Image"] = image;
    }
}

ContainerImage assemble(const std::string& image, const fs::path& bin, const fs::path& parts) {
    const std::string program = program_of(image), path = "/usr/local/bin/" + program;
    const fs::path layer = bin / (program + ".tar");
    if (program == "pause") {
        // Pods use this image too, and rely on the program's path and on a user other than root.
        write_file(bin / "pause", "#!/catatonit -P\n");
        write_layer(layer, {{"/catatonit", parts / "catatonit"}, {"/pause", bin / "pause"}});
        return {.name = image, .layers = {layer}, .entrypoint = {"/pause"}, .user = "65535:65535"};
    }
    ContainerImage assembled{image, {parts / "libc.tar"}, {path}};
    if (program == "kube-proxy") assembled.layers.push_back(parts / "iptables.tar");
    if (program == "etcd" && !fs::exists(bin / "etcd")) {
        assembled.layers.push_back(parts / "etcd.tar");
        assembled.entrypoint = {"/usr/bin/etcd"};
    } else {
        assembled.layers.push_back(write_layer(layer, {{path, bin / program}}));
    }
    return assembled;
}

void write_payload(const fs::path& bin, const fs::path& parts, const ImageFacts& facts) {
    ArchiveWriter files(bin / "files.tar");
    const ContainerRuntime runtime = runtime_called(facts.runtime);
    Strings programs = node_programs;
    programs.emplace_back("crictl");
    append(programs, runtime.programs);
    for (const auto& program : programs) {
        if (fs::exists(bin / program)) files.add_file("/usr/bin/" + program, bin / program, 0755);
    }
    for (const auto& plugin : list_directory(bin / cni_plugins_folder))
        files.add_file("/opt/cni/bin" / plugin.filename(), plugin, 0755);
    files.add_files(embedded_tree("templates/image/provider"));
    // The runtime's configuration names images that only this layer knows.
    FileTree configuration = runtime.files;
    for (auto& file : configuration) file.second = substitute_text(file.second, facts.variables);
    files.add_files(configuration);
    files.close();

    // Two halves of about the same size, one for each of the guest's CPUs.
    std::array<std::vector<ContainerImage>, 2> halves;
    std::array<std::uint64_t, 2> bytes{};
    for (const auto& image : facts.container_images) {
        const int lighter = bytes[0] <= bytes[1] ? 0 : 1;
        bytes.at(lighter) += fs::file_size(halves.at(lighter).emplace_back(assemble(image, bin, parts)).layers.back());
    }
    write_oci_archive(bin / "images-1.tar", halves[0]);
    write_oci_archive(bin / "images-2.tar", halves[1]);
}

}  // namespace

ImageFacts inspect_binaries(const fs::path& folder, const Provider& provider) {
    const fs::path bin = folder / "bin";
    const std::string version = trim(run_checked({.argv = {bin / "kubeadm", "version", "--output", "short"}}));
    return {.id = random_hex(16),
            .provider = provider.name,
            .created = unix_time(),
            .variables = {{"kubernetesVersion", version}},
            .container_images = split(
                run_checked({.argv = {bin / "kubeadm", "config", "images", "list", "--kubernetes-version", version}}),
                '\n'),
            .gates = probe_gates(bin / "kube-scheduler", bin / "probe"),
            .flags = control_plane_flags(bin)};
}

void build_provider_layer(const fs::path& folder, const fs::path& base, ImageFacts facts, const HostFacts& host) {
    const fs::path bin = folder / "bin", parts = base / "parts";
    for (const auto& name : provider_layer_files) {
        for (const auto& source : {base / name, parts / name, bin / name}) {
            if (fs::exists(source)) link_or_copy(source, folder / name);
        }
    }
    retag(facts, bin, parts);
    write_payload(bin, parts, facts);
    run_build_guest(folder, host, {"bin/files.tar", "bin/images-1.tar", "bin/images-2.tar"},
                    [&] { create_overlay(folder / "provider.qcow2", "base.qcow2"); });
    remove_tree(bin);
    write_image_facts(folder, facts);
}

void build_release_layer(const fs::path& folder, const fs::path& base, ImageFacts facts) {
    const fs::path bin = folder / "bin", parts = base / "parts";
    retag(facts, bin, parts);
    for (const auto& name : node_programs) link_or_copy(bin / name, folder / name);
    std::vector<ContainerImage> proxy, control_plane;
    for (const auto& image : facts.container_images) {
        // The nodes keep these two, since their runtime and kci's manifests name them.
        if (includes(Strings{"coredns", "pause"}, program_of(image))) continue;
        (program_of(image) == "kube-proxy" ? proxy : control_plane).push_back(assemble(image, bin, parts));
    }
    write_oci_archive(folder / proxy_images_file, proxy);
    write_oci_archive(folder / control_plane_images_file, control_plane);
    remove_tree(bin);
    write_image_facts(folder, facts, release_facts_file);
}

}  // namespace kci
