#include "inspect/status.hpp"

#include "cluster/diagnosis.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"

namespace kci {
namespace {

using State = ClusterStatus::State;

void attempt(const std::string& part, Strings& problems, const std::function<std::string()>& check) {
    std::string problem;
    if (const auto failure = failure_of([&] { problem = check(); }))
        problem = fmt::format("{} does not answer: {}", part, split(*failure, '\n').front());
    if (!problem.empty()) problems.push_back(problem);
}

std::string node_problem(const Guest& guest, const ContainerRuntime& runtime) {
    const Tick limit = time_limit(30s, "SSH");
    if (const std::string cause = node_diagnosis(guest, limit); !cause.empty())
        return fmt::format("on {}, {}", guest.vm.name(), cause);
    const std::string command = fmt::format(
        "running=$(cat /proc/[0-9]*/comm); for p in {} kubelet{}; do grep -qx $p <<<$running || echo $p; done",
        runtime.unit, guest.number == 1 ? " etcd kube-apiserver kube-controller kube-scheduler" : "");
    const Strings absent = split(guest.try_run(command, {}, limit).out, '\n');
    return absent.empty() ? "" : fmt::format("on {}, not running: {}", guest.vm.name(), join(absent, ", "));
}

}  // namespace

ClusterStatus quick_status(const Cluster& cluster) {
    const ClusterRecord& record = cluster.record;
    const bool has_hub = cluster.hub().running(), no_vm = !has_hub && cluster.running_nodes() == 0;
    if (record.stage == Stage::stopped) {
        if (no_vm) return {State::stopped};
        return {State::broken, {"`kci stop` has not finished. If it was interrupted, run it again."}};
    }
    if (record.stage == Stage::failed)
        return {State::broken, {"`up` failed and its VMs were kept. `kci down` removes them."}};
    if (record.stage == Stage::creating || record.pending) {
        const fs::path lock = lock_of(cluster.paths.root);
        if (!Lock::if_free(lock))
            return {State::starting, {"a command is at work on it: " + trim(read_file_or_empty(lock))}};
        return {State::broken,
                {fmt::format("a command was interrupted. Run `kci {}`.", record.pending ? "start" : "up")}};
    }
    // Nothing at all is left after a reboot of the host.
    if (no_vm) return {State::stopped, {"its VMs ended without `kci stop`. Run `kci start`."}};
    Strings problems;
    for (const int node : record.node_numbers()) {
        if (auto trouble = cluster.vm(node).trouble()) problems.push_back(std::move(*trouble));
    }
    if (!has_hub) problems.emplace_back("the hub that links the nodes is not running");
    return {problems.empty() ? State::running : State::broken, problems};
}

ClusterStatus full_status(const Cluster& cluster) {
    ClusterStatus status = quick_status(cluster);
    if (status.state != State::running) return status;
    Strings& problems = status.problems;
    for (const int node : cluster.record.node_numbers()) {
        attempt("SSH on " + cluster.vm(node).name(), problems,
                [&] { return node_problem(cluster.guest(node), runtime_called(cluster.spec.runtime)); });
    }
    attempt("the API server", problems, [&, brief = cluster.allowing(30s)]() -> std::string {
        if (!brief.api().healthy("/readyz")) return "the API server is not ready";
        for (const auto& node : brief.api().list("/api/v1/nodes")) {
            if (std::string gap = node_gap(node); !gap.empty()) problems.push_back(std::move(gap));
        }
        return offer_gap(brief);
    });
    if (!problems.empty()) status.state = State::broken;
    return status;
}

RunningClusters running_clusters(const fs::path& clusters, const fs::path& except) {
    RunningClusters found;
    for (const auto& folder : list_directory(clusters)) {
        if (folder == except || !fs::is_directory(folder)) continue;
        // One that cannot be read is just coming or going.
        breakage_of([&] {
            const Cluster cluster({folder}, read_record(ClusterPaths{folder}.record()), {});
            for (const int node : cluster.record.node_numbers())
                found.memory += cluster.vm(node).running() ? cluster.spec.machine_of(node).memory : 0;
            if (cluster.running_nodes() > 0) found.names.push_back(cluster.record.name);
        });
    }
    return found;
}

}  // namespace kci
