#pragma once

#include "cluster/backend.hpp"
#include "model/download_source.hpp"
#include "store/paths.hpp"
#include "store/record.hpp"

namespace kci {

/// What the user asks of this run. Where a member is empty, the cluster's own plan decides.
struct RunSettings {
    std::optional<Duration> timeout;
    std::string qemu;
    std::optional<Accel> accel;
    DownloadSource downloads;
};

/// What a deadline is for. cluster.cpp has the table of times.
enum class Work {
    moment,        // it takes seconds when all is well
    start,         // as long as a cold start
    addons,        // their operators may take many minutes when all is well
    after_addons,  // they may have used up the user's time
    repair         // undoing a failed change, which must happen even then
};

/// A handle on one cluster, with a deadline. Copies share the record and the connections, and differ only in that.
/// Each node may be used by one thread at a time, and so may the API.
class Cluster {
    struct Shared;
    std::shared_ptr<Shared> shared_;

  public:
    Cluster(ClusterPaths where, ClusterRecord stored, RunSettings given, Backend& reach = real_backend());

    const ClusterPaths& paths;
    ClusterRecord& record;
    const GuestSpec& spec;
    const RunSettings& asked;
    Backend& backend;
    /// It also ends a wait once a watched VM has ended. Unless the user has set it, it does not count the time for
    /// which a busy host holds the guests back.
    Deadline deadline;

    [[nodiscard]] Cluster allowing(Duration time) const { return within(deadline.renewed(time)); }
    [[nodiscard]] Cluster allowing_exactly(Duration time) const { return within(deadline.renewed(time).strict()); }
    /// With the time that such work gets, from now.
    [[nodiscard]] Cluster timed_for(Work work) const;

    /// Runs the jobs at once. The first failure ends the others.
    void at_once(const std::vector<std::function<void(const Cluster&)>>& jobs) const;
    void on_each_node(const std::function<void(const Cluster&, int)>& job) const;

    [[nodiscard]] Vm& vm_in(const fs::path& folder) const;
    [[nodiscard]] Vm& vm(int node) const { return vm_in(paths.node(node)); }
    [[nodiscard]] Vm& hub() const { return vm_in(paths.hub()); }
    [[nodiscard]] std::int64_t running_nodes() const;
    void watch_running_nodes() const;
    void watch_nothing() const;

    [[nodiscard]] Guest guest(int node) const;
    [[nodiscard]] SshTarget ssh_target(int node, const std::string& user) const;

    /// New connections use the SSH keys of another cluster's folder, as nodes that were just restored from it expect.
    void log_in_as(const ClusterPaths& owner) const;
    /// The cluster's own public key, while its nodes' disks are a parent's that may not know it. Otherwise empty.
    [[nodiscard]] std::string key_to_add() const;

    [[nodiscard]] KubeApi api() const;
    /// node01's admin.conf, as last fetched.
    [[nodiscard]] Json admin_conf() const;
    [[nodiscard]] TlsIdentity tls_identity() const;
    [[nodiscard]] std::string own_server_name() const { return "kci-" + record.id; }
    /// What the API server must prove itself as. It is the cluster's own name, unless this says otherwise.
    void expect_server_name(const std::string& name) const;
    /// After its port or the credentials have changed.
    void reconnect_api() const;

  private:
    [[nodiscard]] Cluster within(Deadline other) const;
    [[nodiscard]] Duration usual_time() const;
};

/// The name that every API server has. A new cluster has no other until it is made its own.
inline const std::string common_server_name = "kubernetes";

}  // namespace kci
