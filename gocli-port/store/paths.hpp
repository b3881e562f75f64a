#pragma once

#include "base/files.hpp"
#include "model/download_source.hpp"
#include "model/ports.hpp"
#include "settings/settings.hpp"
#include "system/lock.hpp"

namespace kci {

/// The part of a cluster's image folder that its root disks are overlays on.
inline const Strings node_disk_files{"base.qcow2", "provider.qcow2"};

/// The two folders that kci keeps for a user.
struct Folders {
    fs::path state, cache;

    [[nodiscard]] fs::path clusters() const { return state / "clusters"; }
    [[nodiscard]] fs::path failure_logs() const { return state / "logs"; }
    [[nodiscard]] fs::path images() const { return cache / "images"; }
    [[nodiscard]] fs::path downloads() const { return cache / "downloads"; }
    [[nodiscard]] fs::path warm() const { return cache / "warm"; }
};

Folders user_folders(const Settings& settings, const Environment& environment);
DownloadSource download_source(const Settings& settings, const Folders& folders);

/// The files of one cluster.
struct ClusterPaths {
    fs::path root;

    [[nodiscard]] std::string name() const { return split(root.filename().string(), '@').front(); }
    [[nodiscard]] fs::path record() const { return root / "cluster.json"; }
    [[nodiscard]] fs::path kubeconfig() const { return root / "kubeconfig"; }
    /// A link to the file that GLOBAL_KUBECONFIG has named.
    [[nodiscard]] fs::path kubeconfig_copy() const { return root / "kubeconfig-copy"; }
    /// Which kubeconfigs of the user's have the cluster's context.
    [[nodiscard]] fs::path merged() const { return root / "merged.json"; }
    [[nodiscard]] fs::path image() const { return root / "image"; }
    [[nodiscard]] fs::path kubectl() const { return image() / "kubectl"; }
    /// driver.tar or tools.tar, of the build that `ClusterContents` names.
    [[nodiscard]] fs::path driver_file(const std::string& build, const std::string& name) const {
        return image() / (build.empty() ? name : build + "-" + name);
    }
    /// One of `release_layer_files`, of a release that the cluster's record names.
    [[nodiscard]] fs::path release_file(const std::string& release, const std::string& name) const {
        return image() / ("release-" + release + "-" + name);
    }
    [[nodiscard]] fs::path secrets() const { return root / "secrets"; }
    [[nodiscard]] fs::path client_key() const { return secrets() / "ssh_client"; }
    [[nodiscard]] fs::path host_key() const { return secrets() / "ssh_host"; }
    /// What the origin of a fork has in place of those two: the public line of its parent's host key.
    [[nodiscard]] fs::path known_host_key() const { return secrets() / "ssh_host.pub"; }
    [[nodiscard]] fs::path admin_conf() const { return secrets() / "admin.conf"; }
    [[nodiscard]] fs::path snapshots() const { return root / "snapshots"; }
    /// The API server's certificate and the key of the CA.
    [[nodiscard]] fs::path pki() const { return secrets() / "pki.pem"; }
    /// The record as `up` or `fork` left it, and the saved image to which `reset` returns.
    [[nodiscard]] fs::path first_record() const { return root / "as-made.json"; }
    /// The record as an upgrade is to leave it, for as long as that is under way.
    [[nodiscard]] fs::path upgrade_target() const { return root / "upgrade.json"; }
    [[nodiscard]] fs::path origin() const { return root / "origin"; }
    /// The disks between the node image and the root disks. They never change, and go only with the cluster.
    [[nodiscard]] fs::path layers() const { return root / "layers"; }
    /// The hub and each node have a folder with qemu.lock, qemu.log and qmp.sock.
    [[nodiscard]] fs::path hub() const { return root / hub_name; }
    [[nodiscard]] fs::path node(int number) const;
    /// What `down` would free, which leaves out the files that the cache or another cluster has too.
    [[nodiscard]] std::uint64_t own_bytes() const;
};

/// Of every scope.
std::vector<ClusterPaths> all_clusters(const fs::path& clusters_folder);

/// Which cluster a command means.
struct ClusterLocation {
    std::string name;
    std::string config_path;  // the scope; may be empty
    ClusterPaths paths;
};

/// A cluster of this name in the same scope.
ClusterLocation sibling_of(const ClusterLocation& location, const std::string& name);

/// The names of all clusters in a scope, whatever their records say.
Strings clusters_in_scope(const Folders& folders, const fs::path& config_path);

/// Outside the scripts, the cluster that they made for a checkout at one of `places` is meant, unless an unscoped
/// cluster of that name exists.
ClusterLocation locate_cluster(const Settings& settings, const Folders& folders, const std::vector<fs::path>& places);

}  // namespace kci
