#include "lifecycle/failed_up.hpp"

#include "cluster/client_files.hpp"
#include "cluster/identity.hpp"
#include "inspect/logs.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reconciler.hpp"
#include "system/progress.hpp"

namespace kci {

void end_failed_up(const Cluster& cluster, const Folders& folders, const UpOptions& options, std::string cause) {
    const fs::path logs = folders.failure_logs() / cluster.paths.root.filename();
    try {
        if (holds_collected_logs(logs)) remove_tree(logs);
        in_phase("Collecting logs", [&] { collect_logs(cluster, logs); });
        cause += "\nThe logs are kept in " + logs.string();
        if (!options.artifacts.empty()) {
            const fs::path copy = options.artifacts / ("kci-" + cluster.record.name);
            fs::create_directories(copy);
            fs::copy(logs, copy, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
        }
    } catch (const std::exception& error) {
        cause += fmt::format("\nThe logs could not all be kept: {}", error.what());
    }
    const Uninterruptible finish_first("clearing up after the failed `up`");
    if (options.retain) {
        if (fs::exists(cluster.paths.admin_conf()) &&
            cluster.record.node(cluster.control_plane()).ports.contains("k8s"))
            write_client_files(cluster);
        cluster.record.stage = Stage::failed;
        save_record(cluster);
        fail("{}\nThe VMs are kept: look with `kci ssh node01`, and end them with `kci down`.", cause);
    }
    remove_cluster({cluster.record.name, cluster.record.config_path, cluster.paths}, cluster.backend);
    // The cluster's own folder has just gone.
    const std::string gone = cluster.paths.root.string() + "/";
    for (auto at = cause.find(gone); at != cause.npos; at = cause.find(gone, at + 1))
        cause.replace(at, gone.size(), logs.string() + "/");
    throw Error(cause);
}

}  // namespace kci
