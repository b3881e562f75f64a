#include "plan/provider.hpp"

#include <ctime>

#include "base/error.hpp"
#include "documents/yaml.hpp"
#include "model/runtime.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

std::string one_of(const YamlDocument& document, const std::string& pointer, const Strings& choices) {
    std::string value = text_at(document.tree, pointer);
    if (!includes(choices, value))
        refuse("{}: {} is \"{}\". Give one of {}.", document.where(pointer), pointer.substr(1), printable(value),
               join(choices, ", "));
    return value;
}

bool switch_at(const YamlDocument& document, const std::string& pointer) {
    return document.tree.contains(Json::json_pointer(pointer)) &&
           one_of(document, pointer, {"true", "false"}) == "true";
}

/// Without the leading v that release pages show. It becomes part of addresses and file names.
std::string version_at(const YamlDocument& document, const std::string& pointer, std::string_view example) {
    const std::string typed = trim(text_at(document.tree, pointer)),
                      version = typed.substr(typed.starts_with('v') ? 1 : 0);
    const Strings numbers = split(version.substr(0, version.find('-')), '.');
    if (!is_safe_name(version) || numbers.size() != 3 || !std::all_of(numbers.begin(), numbers.end(), to_integer)) {
        refuse("{}: {} is {}. Give a full version such as {}.", document.where(pointer), pointer.substr(1),
               typed.empty() ? "missing" : '"' + printable(typed) + '"', example);
    }
    return version;
}

std::string date_at(const YamlDocument& document, const std::string& pointer) {
    std::string typed = text_at(document.tree, pointer);
    std::tm parts{};
    if (!typed.empty() && (typed.size() != 10 || ::strptime(typed.c_str(), "%F", &parts) != typed.c_str() + 10))
        refuse("{}: {} is \"{}\". Give a date such as 2027-02-28.", document.where(pointer), pointer.substr(1),
               printable(typed));
    return typed;
}

Json read_sources(const YamlDocument& document) {
    Json sources;
    for (const std::string source : {"official", "conda"}) {
        const std::string at = "/sources/" + source;
        if (source == "conda" && dig(document.tree, at).is_null()) continue;
        sources[source]["coredns"] = version_at(document, at + "/coredns", "1.12.1");
        for (const auto& item : dig(document.tree, at).items())
            sources[source][item.key()] = version_at(document, at + "/" + item.key(), "1.12.1");
    }
    return sources;
}

Json read_runtimes(const YamlDocument& document) {
    Json versions;
    for (const auto& item : dig(document.tree, "/runtimes").items())
        versions[item.key()] = version_at(document, "/runtimes/" + item.key(), "2.3.4");
    return versions;
}

Provider read_provider(const std::string& name, const YamlDocument& document) {
    require_keys(document, "",
                 {"version", "kubernetes", "kubeadmApi", "dra", "verified", "ran", "endOfLife", "sources", "runtimes"});
    require_keys(document, "/ran", {"kubernetes", "from"});
    require_keys(document, "/runtimes", runtime_names());
    require_keys(document, "/dra", {"api", "onByDefault", "locked", "resourceHealthGate"});
    require_keys(document, "/sources", {"conda", "official"});
    require_keys(document, "/sources/conda", {"kubernetes", "coredns"});
    require_keys(document, "/sources/official", {"coredns", "crictl", "etcd"});
    one_of(document, "/version", {"1"});
    const std::string kubernetes = version_at(document, "/kubernetes", "1.34.3");
    if (!kubernetes.starts_with("1."))
        refuse("{}: there is no Kubernetes {}. Give a version such as 1.34.3.", document.where("/kubernetes"),
               kubernetes);
    const Json sources = read_sources(document);
    if (const std::string at = "/conda/kubernetes", in_conda = text_at(sources, at);
        !in_conda.empty() && minor_of(in_conda) != minor_of(kubernetes))
        refuse("{}: conda's Kubernetes {} is of another minor than {}. Correct it, or remove it.",
               document.where("/sources" + at), in_conda, kubernetes);
    const auto apis = names_of(DraVersion{});
    return {.name = name,
            .kubernetes = kubernetes,
            .kubeadm_api = one_of(document, "/kubeadmApi", {"v1beta3", "v1beta4"}),
            .dra_api = *named<DraVersion>(one_of(document, "/dra/api", {apis.begin(), apis.end()})),
            .dra_default = switch_at(document, "/dra/onByDefault"),
            .dra_locked = switch_at(document, "/dra/locked"),
            .resource_health = switch_at(document, "/dra/resourceHealthGate"),
            .verified = switch_at(document, "/verified"),
            .sources = sources,
            .runtimes = read_runtimes(document),
            .ran_version = document.tree.contains("ran") ? version_at(document, "/ran/kubernetes", "1.34.3") : "",
            .ran_build = text_at(document.tree, "/ran/from"),
            .end_of_life = date_at(document, "/endOfLife")};
}

}  // namespace

std::vector<Provider> read_providers(const FileTree& files, const std::string& origin) {
    std::vector<Provider> providers;
    for (const auto& [path, content] : files) {
        const Strings parts = split(path, '/');
        if (!lower(parts.back()).starts_with("provider.y")) continue;
        if (parts.back().starts_with("provider.yaml.") && files.contains(path.substr(0, path.rfind('.'))))
            continue;  // a backup
        if (parts.size() != 2 || parts[1] != "provider.yaml" || !is_safe_name(parts[0])) {
            refuse(
                "{0}/{1}:1: a provider is read from {0}/NAME/provider.yaml, where NAME is letters, digits and ._-. "
                "Rename or move it.",
                origin, path);
        }
        providers.push_back(read_provider(parts[0], read_one_yaml(content, fmt::format("{}/{}", origin, path))));
    }
    return providers;
}

}  // namespace kci
