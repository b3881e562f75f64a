#include "plan/kubeadm.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "model/addressing.hpp"
#include "model/ports.hpp"
#include "plan/node_files.hpp"

namespace kci {
namespace {

/// v1beta3 takes flags as a map, and later versions as a list.
Json extra_args(const Provider& provider, const std::map<std::string, std::string>& flags) {
    if (provider.kubeadm_api == "v1beta3") return flags;
    Json list = Json::array();
    for (const auto& [name, value] : flags) list.push_back({{"name", name}, {"value", value}});
    return list;
}

Json render(const std::string& name, const Provider& provider, Json variables) {
    variables["kubeadmApi"] = provider.kubeadm_api;
    variables["patches"] = kubeadm_patches;
    Json documents = render_template("kubeadm/" + name, variables);
    // What differs between API versions is in a file of its own, by kind.
    const Json by_kind = render_template(fmt::format("kubeadm/{}.yaml", provider.kubeadm_api)).front();
    for (auto& document : documents) {
        if (const Json& more = dig(by_kind, "/" + text_at(document, "/kind")); !more.is_null())
            document.merge_patch(more);
    }
    return documents;
}

std::string path_type(const fs::path& path, const FileTree& planned) {
    if (planned.contains(path.lexically_normal()) || reserved_node_files.contains(path.lexically_normal()))
        return "File";
    // It may be a file of the node image, or one that boot.sh writes. With no type, the kubelet mounts whatever is
    // there.
    return path.has_extension() && path.extension() != ".d" ? "" : "DirectoryOrCreate";
}

std::map<std::string, std::string> kubelet_flags(const GuestSpec& guest, int node) {
    auto flags = guest.role(node).kubelet_flags;
    flags["node-ip"] = per_family(guest.single_stack, [&](Family family) { return node_address(node, family); });
    return flags;
}

Json node_variables(const GuestSpec& guest, int node) {
    return {{"nodeName", node_name(node)},
            {"criSocket", runtime_called(guest.runtime).socket},
            {"kubeletFlags", extra_args(guest.provider, kubelet_flags(guest, node))},
            {"nodeAddress", node_address(node, cluster_families(guest.single_stack).front())}};
}

}  // namespace

Json cluster_configuration(const GuestSpec& guest, const MergedFeatures& merged) {
    const Provider& provider = guest.provider;
    Json cluster = render("cluster.yaml", provider,
                          {{"podRanges", per_family(guest.single_stack, pod_range)},
                           {"serviceRanges", per_family(guest.single_stack, service_range)}})
                       .front();
    if (guest.control_planes > 1) {
        cluster["controlPlaneEndpoint"] = fmt::format("{}:{}", guest.api_host(), api_port.guest_port);
        cluster["apiServer"]["certSANs"].push_back(guest.api_address());
    }
    const auto section_of = [&](const std::string& component) -> Json& {
        return component == "etcd" ? cluster["etcd"]["local"] : cluster[component_sections.at(component)];
    };
    for (const auto& [component, flags] : merged.flags)
        section_of(component)["extraArgs"] = extra_args(provider, flags);
    for (const auto& [component, paths] : merged.mounts) {
        for (const auto& path : paths) {
            Json& volumes = section_of(component)["extraVolumes"];
            volumes.push_back({{"name", fmt::format("kci-{}", volumes.size())},
                               {"hostPath", path},
                               {"mountPath", path},
                               {"pathType", path_type(path, merged.role.files)}});
        }
    }
    return cluster;
}

Json init_configuration(const GuestSpec& guest, int node, const Json& image_variables) {
    Json documents = render("init.yaml", guest.provider, node_variables(guest, node));
    documents.push_back(guest.cluster_configuration);
    return substitute(documents, image_variables);
}

Json join_configuration(const GuestSpec& guest, int node, const std::string& token) {
    Json variables = node_variables(guest, node);
    variables["token"] = token;
    Json documents = render("join.yaml", guest.provider, variables);
    if (!guest.plans_control_plane(node)) return documents;
    Json& joining = documents.front();
    joining["controlPlane"]["localAPIEndpoint"]["advertiseAddress"] = variables.at("nodeAddress");
    joining["nodeRegistration"]["taints"] = Json::array();
    joining["patches"]["directory"] = kubeadm_patches;
    if (joining.contains("timeouts")) joining["timeouts"]["etcdAPICall"] = joining["timeouts"]["kubernetesAPICall"];
    return documents;
}

std::string kubelet_flags_file(const GuestSpec& guest, int node, const Provider& before) {
    // From this minor on, kubeadm keeps the runtime's socket in the kubelet's configuration.
    constexpr int first_minor_without_flag = 34;
    auto flags = kubelet_flags(guest, node);
    if (std::min(minor_number(before.kubernetes), minor_number(guest.provider_of(node).kubernetes)) <
        first_minor_without_flag)
        flags.emplace("container-runtime-endpoint", runtime_called(guest.runtime).socket);
    Strings words;
    for (const auto& [name, value] : flags) words.push_back(fmt::format("--{}={}", name, value));
    return fmt::format("KUBELET_KUBEADM_ARGS={}\n", Json(join(words, " ")).dump());
}

}  // namespace kci
