#include "cluster/diagnosis.hpp"

#include "base/shell.hpp"
#include "model/addressing.hpp"

namespace kci {

std::string node_diagnosis(const Guest& guest, const Tick& tick) {
    return trim(guest.try_run("kci-diagnose", {}, tick).out);
}

void excuse_restarts(const Guest& guest, const std::string& container, int count) {
    guest.run(fmt::format("echo {} >{}", count, shell_quote("/run/kci-first-log-" + container)));
}

Tick failing_on_diagnosis(const ClusterView& cluster, std::vector<int> nodes) {
    const Duration interval = cluster.spec.machine.accel == Accel::kvm ? 3s : 25s;
    return [cluster, nodes = std::move(nodes), interval, next = cluster.deadline.renewed(interval)]() mutable {
        if (!next.expired()) return;
        const auto start = Clock::now();
        for (const int node : nodes) {
            if (cluster.record.node(node).fault || !cluster.vm(node).running()) continue;
            // One that exits without an error in its log was ended by a probe, which on a slow host it may yet pass.
            const std::string cause = node_diagnosis(cluster.guest(node));
            if (!cause.empty() && !cause.ends_with("keeps exiting:")) fail("on {}, {}", node_name(node), cause);
        }
        // Asking must not take much of the time of a node that is short of it.
        const auto taken = std::chrono::duration_cast<Duration>(Clock::now() - start);
        next = cluster.deadline.renewed(std::max<Duration>(interval, 4 * taken / std::ssize(nodes)));
    };
}

}  // namespace kci
