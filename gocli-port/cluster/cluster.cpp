#include "cluster/cluster.hpp"

#include "base/digest.hpp"
#include "documents/yaml.hpp"
#include "model/addressing.hpp"
#include "store/secrets.hpp"

namespace kci {

struct Cluster::Shared {
    ClusterPaths paths;
    ClusterRecord record;
    RunSettings asked;
    ClusterPaths login = paths;
    std::string server_name;
    std::shared_ptr<ApiTransport> api;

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
                read_ssh_key((of_parent ? paths : login).client_key()),
                of_parent ? read_file(login.known_host_key()) : read_ssh_key(login.host_key()).public_line};
    }

    [[nodiscard]] bool logs_in_to_parents_nodes() const { return fs::exists(login.known_host_key()); }
};

Cluster::Cluster(ClusterPaths where, ClusterRecord stored, RunSettings given, Backend& reach)
    : shared_(new Shared{std::move(where), std::move(stored), std::move(given)}),
      paths(shared_->paths),
      record(shared_->record),
      spec(record.guest),
      asked(shared_->asked),
      backend(reach),
      deadline(Deadline(asked.timeout.value_or(usual_time()))
                   .unless([shared = shared_.get()] { shared->on_each_vm(&Vm::require_alive); })
                   .making_up_for([shared = shared_.get()] { return shared->time_lost(); })) {
    hide_secrets_of(record);
    if (asked.timeout) deadline = deadline.strict();
    expect_server_name(own_server_name());
}

Duration Cluster::usual_time() const {
    const Duration one_node = spec.machine.accel == Accel::kvm ? 300s : 900s;
    return one_node + one_node / 3 * (std::ssize(record.nodes) - 1);
}

Cluster Cluster::timed_for(Work work) const {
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

Cluster Cluster::within(Deadline other) const {
    Cluster copy = *this;
    copy.deadline = std::move(other);
    return copy;
}

void Cluster::at_once(const std::vector<std::function<void(const Cluster&)>>& jobs) const {
    std::vector<std::function<void(const Deadline&)>> timed;
    for (const auto& job : jobs) timed.emplace_back([&](const Deadline& shared) { job(within(shared)); });
    in_parallel(deadline, timed);
}

void Cluster::on_each_node(const std::function<void(const Cluster&, int)>& job) const {
    std::vector<std::function<void(const Cluster&)>> jobs;
    for (const int node : record.node_numbers())
        jobs.emplace_back([&job, node](const Cluster& cluster) { job(cluster, node); });
    at_once(jobs);
}

Vm& Cluster::vm_in(const fs::path& folder) const {
    const std::scoped_lock lock(shared_->guard);
    auto& found = shared_->vms[folder];
    if (!found) found = backend.vm(folder);
    return *found;
}

std::int64_t Cluster::running_nodes() const {
    return std::count_if(record.nodes.begin(), record.nodes.end(),
                         [&](const NodeRecord& node) { return vm(node.number).running(); });
}

void Cluster::watch_running_nodes() const {
    for (const int node : record.node_numbers()) {
        if (vm(node).running()) vm(node).set_watched(true);
    }
}

void Cluster::watch_nothing() const {
    shared_->on_each_vm([](Vm& each) { each.set_watched(false); });
}

Guest Cluster::guest(int node) const {
    Vm& machine = vm(node);
    const std::scoped_lock lock(shared_->guard);
    auto& shell = shared_->shells[node];
    if (!shell)
        shell = backend.shell(node, [shared = shared_.get(), node] { return shared->ssh_target(node, "root"); });
    return {node, machine, *shell, deadline};
}

SshTarget Cluster::ssh_target(int node, const std::string& user) const { return shared_->ssh_target(node, user); }

void Cluster::log_in_as(const ClusterPaths& owner) const { shared_->login = owner; }

std::string Cluster::key_to_add() const {
    return shared_->logs_in_to_parents_nodes() ? read_ssh_key(paths.client_key()).public_line : "";
}

KubeApi Cluster::api() const {
    if (!shared_->api) shared_->api = backend.api(record.node(1).ports.at("k8s"), tls_identity());
    return {shared_->api, deadline};
}

Json Cluster::admin_conf() const { return read_one_yaml(read_file(paths.admin_conf()), paths.admin_conf()).tree; }

TlsIdentity Cluster::tls_identity() const {
    const auto pem = [admin = admin_conf()](const std::string& pointer) {
        return base64_decode(text_at(admin, pointer));
    };
    return {pem("/clusters/0/cluster/certificate-authority-data"), pem("/users/0/user/client-certificate-data"),
            Secret(pem("/users/0/user/client-key-data")), shared_->server_name};
}

void Cluster::expect_server_name(const std::string& name) const {
    shared_->server_name = name;
    reconnect_api();
}

void Cluster::reconnect_api() const { shared_->api.reset(); }

}  // namespace kci
