#include "cluster/client_files.hpp"

#include "base/shell.hpp"
#include "cluster/merged_kubeconfig.hpp"
#include "documents/yaml.hpp"

namespace kci {
namespace {

std::string provider_script(const std::string& cluster) { return fmt::format("config-provider-{}.sh", cluster); }

/// kubectl stores the user's namespace and contexts in this file. So if it is this cluster's already, only the server
/// and the credentials are brought up to date.
void write_kubeconfig(const fs::path& file, const Json& fresh) {
    const std::string server_name = "/cluster/tls-server-name";
    const Json &server = dig(fresh, "/clusters/0"), &user = dig(fresh, "/users/0");
    Json stored;
    breakage_of([&] { stored = read_one_yaml(read_file(file), file).tree; });
    Json merged = stored;
    bool is_ours = false;
    const auto damage = breakage_of([&] {
        for (Json& entry : merged.at("clusters")) {
            if (dig(entry, server_name) != dig(server, server_name)) continue;
            entry["cluster"].update(server.at("cluster"));
            is_ours = text_at(entry, server_name) != common_server_name;
        }
        Json& users = merged["users"];
        // The file of an earlier kci keeps kubeadm's names.
        for (Json& entry : users) {
            if (dig(entry, "/name") == "kubernetes-admin" && merged.at("clusters").size() == 1) {
                entry["user"] = user.at("user");
                return;
            }
        }
        const auto known = std::find_if(users.begin(), users.end(),
                                        [&](const Json& entry) { return dig(entry, "/name") == dig(user, "/name"); });
        (known == users.end() ? users.emplace_back() : *known) = user;
    });
    if (damage || !is_ours) return write_file(file, to_yaml(fresh));
    if (merged != stored) write_file(file, to_yaml(merged));
}

/// For six hours, every kubectl of the user's would go on asking for the versions that were served at this port.
void forget_discovery(int port) {
    const char *given = std::getenv("KUBECACHEDIR"), *home = std::getenv("HOME");
    const bool is_given = given != nullptr && *given != 0;
    if (!is_given && home == nullptr) return;
    const fs::path cache = is_given ? fs::path(given) : fs::path(home) / ".kube/cache";
    std::error_code kept;
    fs::remove_all(cache / "discovery" / fmt::format("127.0.0.1_{}", port), kept);
}

/// A kubectl works with API servers up to one minor away.
void link_kubectl(const Cluster& cluster) {
    const ClusterPaths& paths = cluster.paths;
    const fs::path of_node_image = paths.release_file("first", "kubectl");
    if (!fs::exists(of_node_image)) {
        if (cluster.spec.release.empty()) return;
        link_or_copy(paths.kubectl(), of_node_image);
    }
    const fs::path wanted =
        cluster.spec.release.empty() ? of_node_image : paths.release_file(cluster.spec.release, "kubectl");
    if (std::error_code absent; fs::equivalent(wanted, paths.kubectl(), absent)) return;
    forget_discovery(cluster.record.node(cluster.control_plane()).ports.at("k8s"));
    link_or_copy(wanted, paths.kubectl());
}

void write_script_files(const Cluster& cluster, const Json& kubeconfig) {
    const fs::path scope = cluster.record.config_path, folder = scope / cluster.record.name;
    write_kubeconfig(folder / ".kubeconfig", kubeconfig);
    // A copy: consumers' builds rewrite this folder, and must not reach the cache through a link.
    const fs::path kubectl = folder / ".kubectl";
    StagedFile staged(kubectl);
    fs::copy_file(cluster.paths.kubectl(), staged.path(), fs::copy_options::overwrite_existing);
    staged.commit(0755);
    const Json variables{{"kubeconfig", shell_quote((folder / ".kubeconfig").string())},
                         {"kubectl", shell_quote(kubectl.string())},
                         {"gocli", shell_quote((scope / "../cluster-up/cli.sh").string())},
                         {"registryPort", cluster.record.node(cluster.control_plane()).ports.at("registry")}};
    write_file(folder / provider_script(cluster.record.name),
               substitute_text(embedded("templates/config-provider.txt"), variables), 0644);
}

}  // namespace

Json fresh_kubeconfig(const Cluster& cluster) {
    const Json admin = cluster.admin_conf();
    const std::string name = "kci-" + cluster.record.name;
    Json server = dig(admin, "/clusters/0/cluster");
    // Clusters from one warm entry share a CA, and lanes reuse ports. The name tells them apart.
    server.update(
        {{"server", fmt::format("https://127.0.0.1:{}", cluster.record.node(cluster.control_plane()).ports.at("k8s"))},
         {"tls-server-name", cluster.tls_identity().server_name}});
    const auto only = [&](const char* kind, const Json& value) {
        return Json::array({{{"name", name}, {kind, value}}});
    };
    return {{"apiVersion", "v1"},
            {"kind", "Config"},
            {"clusters", only("cluster", server)},
            {"users", only("user", dig(admin, "/users/0/user"))},
            {"contexts", only("context", {{"cluster", name}, {"user", name}})},
            {"current-context", name}};
}

void write_client_files(const Cluster& cluster) {
    link_kubectl(cluster);
    const Json config = fresh_kubeconfig(cluster);
    write_kubeconfig(cluster.paths.kubeconfig(), config);
    if (!cluster.record.config_path.empty()) write_script_files(cluster, config);
    renew_merged_kubeconfigs(cluster.paths, config);
}

void copy_kubeconfig(const Cluster& cluster, const fs::path& copy) {
    fs::remove(cluster.paths.kubeconfig_copy());
    fs::create_symlink(copy, cluster.paths.kubeconfig_copy());
    write_kubeconfig(copy, fresh_kubeconfig(cluster));
}

void remove_client_files(const ClusterLocation& location) {
    // None of this may keep a cluster from being removed.
    std::error_code kept;
    const ClusterPaths& paths = location.paths;
    unmerge_kubeconfigs(paths);
    const std::string copy = read_file_or_empty(paths.kubeconfig_copy());
    if (!copy.empty() && copy == read_file_or_empty(paths.kubeconfig()))
        fs::remove(fs::read_symlink(paths.kubeconfig_copy()), kept);
    if (location.config_path.empty()) return;
    const fs::path folder = fs::path(location.config_path) / location.name;
    for (const auto& name : Strings{".kubeconfig", ".kubectl", provider_script(location.name)})
        fs::remove(folder / name, kept);
    ::rmdir(folder.c_str());  // unless consumers have put files of their own there
}

}  // namespace kci
