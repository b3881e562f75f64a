#include "cluster/client_files.hpp"

#include "base/shell.hpp"
#include "documents/yaml.hpp"

namespace kci {
namespace {

std::string provider_script(const std::string& cluster) { return fmt::format("config-provider-{}.sh", cluster); }

void write_script_files(const Cluster& cluster, const std::string& kubeconfig) {
    const fs::path scope = cluster.record.config_path, folder = scope / cluster.record.name;
    write_file(folder / ".kubeconfig", kubeconfig);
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

void write_client_files(const Cluster& cluster) {
    Json config = cluster.admin_conf();
    // Clusters from one warm entry share a CA, and lanes reuse ports. The name tells them apart.
    config["clusters"][0]["cluster"].update(
        {{"server", fmt::format("https://127.0.0.1:{}", cluster.record.node(cluster.control_plane()).ports.at("k8s"))},
         {"tls-server-name", cluster.tls_identity().server_name}});
    const std::string kubeconfig = to_yaml(config);
    write_file(cluster.paths.kubeconfig(), kubeconfig);
    if (!cluster.record.config_path.empty()) write_script_files(cluster, kubeconfig);
}

void copy_kubeconfig(const ClusterPaths& paths, const fs::path& copy) {
    fs::remove(paths.kubeconfig_copy());
    fs::create_symlink(copy, paths.kubeconfig_copy());
    write_file(copy, read_file(paths.kubeconfig()));
}

void remove_client_files(const ClusterLocation& location) {
    // None of this may keep a cluster from being removed.
    std::error_code kept;
    const ClusterPaths& paths = location.paths;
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
