#include "cluster/cluster.hpp"

#include <set>

#include "base/digest.hpp"
#include "documents/yaml.hpp"
#include "model/addressing.hpp"
#include "store/secrets.hpp"

namespace kci {

struct ClusterState {
    ClusterPaths paths;
    ClusterRecord record;
    RunSettings asked;
    Login login{paths};

    std::mutex guard;  // of the two maps, from which nothing is erased
    std::map<fs::path, std::unique_ptr<Vm>> vms;
    std::map<int, std::unique_ptr<GuestShell>> shells;

    std::mutex loss_guard;  // of the next three
    std::map<std::string, Duration> cpu_waits;
    Clock::time_point sampled;
    Duration lost{};

    void on_each_vm(const std::function<void(Vm&)>& job) {
        const std::scoped_lock lock(guard);
        for (const auto& entry : vms) job(*entry.second);
    }

    /// How long a busy host has held the guests back. Each second counts for the thread that waited most in it.
    Duration time_lost() {
        const std::scoped_lock lock(loss_guard);
        const auto now = Clock::now();
        if (now - sampled < 1s) return lost;
        Duration worst{};
        on_each_vm([&](const Vm& vm) {
            for (const auto& [thread, waited] : vm.cpu_waits()) {
                Duration& before = cpu_waits.try_emplace(thread, waited).first->second;
                worst = std::max(worst, waited - std::exchange(before, waited));
            }
        });
        sampled = now;
        return lost += worst;
    }

    SshTarget ssh_target(int node, const std::string& user) {
        if (record.node(node).ports.empty())
            fail("{} has not been started yet. Try again in a moment.", node_name(node));
        const bool of_parent = logs_in_to_parents_nodes();
        return {node_name(node), record.node(node).ports.at("ssh"), user,
                read_ssh_key((of_parent ? paths : login.keys).client_key()),
                of_parent ? read_file(login.keys.known_host_key()) : read_ssh_key(login.keys.host_key()).public_line};
    }

    [[nodiscard]] bool logs_in_to_parents_nodes() const { return fs::exists(login.keys.known_host_key()); }
};

template <typename Record>
ClusterHandle<Record>::ClusterHandle(ClusterPaths where, ClusterRecord stored, RunSettings given, Backend& reach)
    : shared_(new ClusterState{std::move(where), std::move(stored), std::move(given)}),
      paths(shared_->paths),
      record(shared_->record),
      login(shared_->login),
      spec(record.guest),
      asked(shared_->asked),
      backend(reach),
      deadline(Deadline(asked.timeout.value_or(usual_time()))
                   .unless([shared = shared_.get()] { shared->on_each_vm(&Vm::require_alive); })
                   .making_up_for([shared = shared_.get()] { return shared->time_lost(); })) {
    hide_secrets_of(record);
    if (asked.timeout) deadline = deadline.strict();
    shared_->login.expect_server_name(own_server_name());
}

template <typename Record>
Duration ClusterHandle<Record>::usual_time() const {
    const Duration one_node = spec.machine.accel == Accel::kvm ? 300s : 900s;
    return one_node + one_node / 3 * (std::ssize(record.nodes) - 1);
}

template <typename Record>
ClusterHandle<Record> ClusterHandle<Record>::timed_for(Work work) const {
    struct Allowance {
        int percent;  // of a start's time
        bool always;  // otherwise the user's time for the whole command takes its place
        Duration least{};
    };
    static const std::map<Work, Allowance> allowances{{Work::moment, {20, false}},
                                                      {Work::start, {100, false}},
                                                      {Work::addons, {400, false}},
                                                      {Work::after_addons, {400, true}},
                                                      {Work::repair, {20, true, 120s}}};
    const auto& [percent, always, least] = allowances.at(work);
    return asked.timeout && !always ? *this : allowing(std::max(usual_time() * percent / 100, least));
}

template <typename Record>
ClusterHandle<Record> ClusterHandle<Record>::within(Deadline other) const {
    ClusterHandle copy = *this;
    copy.deadline = std::move(other);
    return copy;
}

template <typename Record>
void ClusterHandle<Record>::at_once(const std::vector<std::function<void(const ClusterHandle&)>>& jobs) const {
    std::vector<std::function<void(const Deadline&)>> timed;
    for (const auto& job : jobs) timed.emplace_back([&](const Deadline& shared) { job(within(shared)); });
    in_parallel(deadline, timed);
}

template <typename Record>
void ClusterHandle<Record>::on_nodes(const std::vector<int>& nodes, const NodeJob& job, std::size_t at_a_time) const {
    const std::set distinct(nodes.begin(), nodes.end());
    const std::vector<int> queue(distinct.begin(), distinct.end());
    in_turns(deadline, queue.size(), at_a_time,
             [&](const Deadline& shared, std::size_t index) { job(within(shared), queue[index]); });
}

template <typename Record>
Vm& ClusterHandle<Record>::vm_in(const fs::path& folder) const {
    const std::scoped_lock lock(shared_->guard);
    auto& found = shared_->vms[folder];
    if (!found) found = backend.vm(folder);
    return *found;
}

template <typename Record>
std::int64_t ClusterHandle<Record>::running_nodes() const {
    return std::count_if(record.nodes.begin(), record.nodes.end(),
                         [&](const NodeRecord& node) { return vm(node.number).running(); });
}

template <typename Record>
std::optional<Trouble> ClusterHandle<Record>::trouble(int node) const {
    const NodeRecord& entry = record.node(node);
    return entry.fault ? Trouble{entry.fault_text(), entry.fault_remedy()} : vm(node).trouble();
}

template <typename Record>
std::optional<Trouble> ClusterHandle<Record>::api_trouble() const {
    const std::vector<int> all = record.control_planes();
    std::vector<int> lost = all;
    std::erase_if(lost, [&](int node) {
        return !vm(node).trouble() && (all.size() == 1 || record.node(node).fault != NodeFault::partition);
    });
    return 2 * lost.size() > all.size() ? trouble(lost.front()) : std::nullopt;
}

template <typename Record>
void ClusterHandle<Record>::watch_running_nodes() const {
    for (const int node : record.node_numbers()) {
        if (vm(node).running()) vm(node).set_watched(true);
    }
}

template <typename Record>
void ClusterHandle<Record>::watch_nothing() const {
    shared_->on_each_vm([](Vm& each) { each.set_watched(false); });
}

template <typename Record>
Guest ClusterHandle<Record>::guest(int node) const {
    Vm& machine = vm(node);
    const std::scoped_lock lock(shared_->guard);
    auto& shell = shared_->shells[node];
    if (!shell)
        shell = backend.shell(node, [shared = shared_.get(), node] { return shared->ssh_target(node, "root"); });
    return {node, machine, *shell, deadline};
}

template <typename Record>
SshTarget ClusterHandle<Record>::ssh_target(int node, const std::string& user) const {
    return shared_->ssh_target(node, user);
}

template <typename Record>
std::string ClusterHandle<Record>::key_to_add() const {
    return shared_->logs_in_to_parents_nodes() ? read_ssh_key(paths.client_key()).public_line : "";
}

template <typename Record>
KubeApi ClusterHandle<Record>::api() const {
    if (!shared_->login.api)
        shared_->login.api = backend.api(record.node(control_plane()).ports.at("k8s"), tls_identity());
    return {shared_->login.api, deadline};
}

template <typename Record>
Json ClusterHandle<Record>::admin_conf() const {
    return read_one_yaml(read_file(paths.admin_conf()), paths.admin_conf()).tree;
}

template <typename Record>
TlsIdentity ClusterHandle<Record>::tls_identity() const {
    const auto pem = [admin = admin_conf()](const std::string& pointer) {
        return base64_decode(text_at(admin, pointer));
    };
    return {pem("/clusters/0/cluster/certificate-authority-data"), pem("/users/0/user/client-certificate-data"),
            Secret(pem("/users/0/user/client-key-data")), login.server_name};
}

template class ClusterHandle<ClusterRecord>;
template class ClusterHandle<const ClusterRecord>;

}  // namespace kci
