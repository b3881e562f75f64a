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

/// Who a command is to a cluster, and whom it expects there.
struct Login {
    /// Whose SSH keys new connections use. Nodes that were just restored from another folder expect that one's.
    ClusterPaths keys;
    std::string server_name;  // what the API server must prove itself as
    std::shared_ptr<ApiTransport> api;

    void expect_server_name(const std::string& name) {
        server_name = name;
        reconnect_api();
    }
    /// After its port or the credentials have changed.
    void reconnect_api() { api.reset(); }
};

struct ClusterState;

/// A handle on one cluster, with a deadline. Copies share the record and the connections, and differ only in that.
/// Each node may be used by one thread at a time, and so may the API.
template <typename Record>
class ClusterHandle {
    template <typename>
    friend class ClusterHandle;
    std::shared_ptr<ClusterState> shared_;

  public:
    ClusterHandle(ClusterPaths where, ClusterRecord stored, RunSettings given, Backend& reach = real_backend());
    /// A view of a cluster. It does not compile the other way.
    template <typename Other>
    ClusterHandle(const ClusterHandle<Other>& other)
        : shared_(other.shared_),
          paths(other.paths),
          record(other.record),
          login(other.login),
          spec(other.spec),
          asked(other.asked),
          backend(other.backend),
          deadline(other.deadline) {}

    const ClusterPaths& paths;
    Record& record;
    std::conditional_t<std::is_const_v<Record>, const Login, Login>& login;
    const GuestSpec& spec;
    const RunSettings& asked;
    Backend& backend;
    /// It also ends a wait once a watched VM has ended. Unless the user has set it, it does not count the time for
    /// which a busy host holds the guests back.
    Deadline deadline;

    [[nodiscard]] ClusterHandle allowing(Duration time) const { return within(deadline.renewed(time)); }
    /// If the user has set a time, all of it from now.
    [[nodiscard]] ClusterHandle with_asked_time_anew() const {
        return asked.timeout ? within(deadline.renewed(*asked.timeout).strict()) : *this;
    }
    /// With the time that such work gets, from now.
    [[nodiscard]] ClusterHandle timed_for(Work work) const;

    /// Runs the jobs at once. The first failure ends the others.
    void at_once(const std::vector<std::function<void(const ClusterHandle&)>>& jobs) const;
    using NodeJob = std::function<void(const ClusterHandle&, int)>;
    void on_nodes(const std::vector<int>& nodes, const NodeJob& job, std::size_t at_a_time = SIZE_MAX) const;
    void on_each_node(const NodeJob& job) const { on_nodes(record.node_numbers(), job); }

    [[nodiscard]] Vm& vm_in(const fs::path& folder) const;
    [[nodiscard]] Vm& vm(int node) const { return vm_in(paths.node(node)); }
    /// The first control plane, which also has the registry, the NFS export and the forwarded ports.
    [[nodiscard]] int control_plane() const { return record.control_plane(); }
    [[nodiscard]] Vm& hub() const { return vm_in(paths.hub()); }
    [[nodiscard]] std::int64_t running_nodes() const;
    /// A fault that was ordered, or else why its VM does not run.
    [[nodiscard]] std::optional<Trouble> trouble(int node) const;
    /// That of a control plane, if too few are left for the API to work.
    [[nodiscard]] std::optional<Trouble> api_trouble() const;
    void watch_running_nodes() const;
    void watch_nothing() const;

    [[nodiscard]] Guest guest(int node) const;
    [[nodiscard]] SshTarget ssh_target(int node, const std::string& user) const;

    /// The cluster's own public key, while its nodes' disks are a parent's that may not know it. Otherwise empty.
    [[nodiscard]] std::string key_to_add() const;

    [[nodiscard]] KubeApi api() const;
    /// node01's admin.conf, as last fetched.
    [[nodiscard]] Json admin_conf() const;
    [[nodiscard]] TlsIdentity tls_identity() const;
    [[nodiscard]] std::string own_server_name() const { return "kci-" + record.id; }
    /// What a start may take on a host that does nothing else.
    [[nodiscard]] Duration usual_time() const;

  private:
    [[nodiscard]] ClusterHandle within(Deadline other) const;
};

/// Reports take the view, through which neither the record nor the login can change.
using Cluster = ClusterHandle<ClusterRecord>;
using ClusterView = ClusterHandle<const ClusterRecord>;

/// The name that every API server has. A new cluster has no other until it is made its own.
inline const std::string common_server_name = "kubernetes";

}  // namespace kci
