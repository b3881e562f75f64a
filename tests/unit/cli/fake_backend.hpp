#pragma once

#include <deque>
#include <set>

#include "cluster/backend.hpp"

namespace kci {

/// Ends a command as SIGKILL would. It is no `std::exception`, so that no handler sees it.
struct Killed {};

/// What stands behind the fakes. It is a value, so that a test can go back to an earlier one.
struct FakeWorld {
    struct Machine {
        std::string state;  // QEMU's run state, or empty while there is no QEMU
        int boots = 0;
        bool admits_a_fork = false;
        std::set<std::string> plugged, block_nodes;
        std::set<std::string> leaving;      // the guest has been asked to let go of these, and soon will
        std::set<std::string> unavailable;  // as the driver was last told
        std::set<std::string> rebound;      // the user has taken these from vfio-pci
        std::shared_ptr<Fd> memory_channel;

        [[nodiscard]] std::set<std::string> offered() const;
    };

    std::map<std::string, Machine> machines;  // by folder name
    std::set<std::string> node_objects;
    Json claims = Json::array(), pods = Json::array();
    int kubeadm_inits = 0;
    Duration cpu_wait{};  // of each QEMU
    Strings unplugged_while_offered;
    Strings applied;                       // the names of the objects, in order
    std::map<std::string, Json> statuses;  // of ConfigMaps, by name
};

/// QEMU, the nodes and the API server in memory. Every call to them is a step, which a test may make fail.
class FakeBackend final : public Backend {
  public:
    FakeWorld world;
    /// Sees each step before it is taken, and may throw.
    std::function<void(const std::string& step)> before_step;

    std::unique_ptr<Vm> vm(const fs::path& folder) override;
    std::unique_ptr<GuestShell> shell(int node, std::function<SshTarget()> target) override;
    std::shared_ptr<ApiTransport> api(int port, TlsIdentity identity) override;
    HostFacts probe(const std::string& qemu, std::optional<Accel> accel) override;

    /// Holds the world still for one call.
    std::unique_lock<std::recursive_mutex> look() { return std::unique_lock(guard_); }
    std::unique_lock<std::recursive_mutex> step(const std::string& name);

  private:
    std::recursive_mutex guard_;
};

}  // namespace kci
