#include "image/binaries.hpp"

#include "base/error.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

void gather_from_conda(const Provider& provider, const Releases& releases, const fs::path& folder) {
    Strings packages;
    if (!fs::exists(folder / "coredns")) packages.push_back("coredns=" + text_at(provider.sources, "/conda/coredns"));
    if (!fs::exists(folder / "kubeadm"))
        append(packages, {"kubernetes-server=" + provider.kubernetes, "kubernetes-client=" + provider.kubernetes});
    if (!packages.empty()) releases.from_conda(packages, usable_programs(), folder);
}

void gather_from_makers(const Provider& provider, const Releases& releases, const fs::path& folder) {
    Json extras = provider.sources.at("official");
    // A user's build that brings CoreDNS needs the network only for what a cluster cannot do without.
    if (fs::exists(folder / "coredns")) extras.erase("crictl");
    for (const auto& program : kubernetes_programs) {
        if (!fs::exists(folder / program)) releases.from_makers("kubernetes", provider.kubernetes, {program}, folder);
    }
    for (const auto& [program, version] : extras.items()) {
        if (!fs::exists(folder / program)) releases.from_makers(program, scalar_text(version), {program}, folder);
    }
}

void gather_cni_plugins(const Releases& releases, BinarySource source, const fs::path& folder) {
    const Strings plugins = split(
        "bandwidth bridge dhcp dummy firewall host-device host-local ipvlan loopback macvlan portmap ptp sbr static "
        "tap tuning vlan vrf",
        ' ');
    fs::create_directories(folder);
    if (source == BinarySource::conda)
        return releases.from_conda({"cni-plugins=" + cni_plugins_version(source)}, plugins, folder, "lib/cni");
    releases.from_makers("cni-plugins", cni_plugins_version(source), plugins, folder);
}

}  // namespace

Provider as_given_by(BinarySource source, Provider provider) {
    const std::string in_conda = text_at(provider.sources, "/conda/kubernetes");
    if (in_conda.empty()) return provider;
    provider.sources["conda"].erase("kubernetes");
    if (source == BinarySource::conda) provider.kubernetes = in_conda;
    return provider;
}

Strings usable_programs() {
    Strings programs = kubernetes_programs;
    append(programs, {"coredns", "crictl", "etcd"});
    return programs;
}

void gather_binaries(const Provider& provider, const BinarySources& sources, BinarySource source,
                     const fs::path& folder) {
    fs::create_directories(folder);
    if (!sources.own_folder.empty()) copy_missing(usable_programs(), sources.own_folder, folder);
    const bool needs_no_network = fs::exists(folder / "coredns");
    (source == BinarySource::conda ? gather_from_conda : gather_from_makers)(provider, sources.releases, folder);
    if (!needs_no_network) gather_cni_plugins(sources.releases, source, folder / cni_plugins_folder);
}

std::string own_build_version(const fs::path& folder) {
    for (const auto& program : kubernetes_programs) {
        if (!find_program(folder / program)) {
            refuse("KUBEVIRTCI_KUBERNETES_DIR={} has no executable {}. It must hold {}.", folder.string(), program,
                   join(kubernetes_programs, ", "));
        }
    }
    const std::string version = trim(run_checked({.argv = {folder / "kubeadm", "version", "--output", "short"}}));
    if (!version.starts_with("v1.")) {
        refuse(
            "KUBEVIRTCI_KUBERNETES_DIR={} holds a kubeadm of version \"{}\". Build with KUBE_GIT_VERSION set to a "
            "version such as v1.34.3.",
            folder.string(), printable(version));
    }
    return version.substr(1);
}

}  // namespace kci
