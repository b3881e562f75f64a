#include "cluster/diagnosis.hpp"

#include "model/addressing.hpp"

namespace kci {

std::string node_diagnosis(const Guest& guest, const Tick& tick) {
    return trim(guest.try_run("kci-diagnose", {}, tick).out);
}

Tick failing_on_diagnosis(const Cluster& cluster, std::vector<int> nodes) {
    const Duration interval = cluster.spec.machine.accel == Accel::kvm ? 3s : 25s;
    return [cluster, nodes = std::move(nodes), interval, next = Clock::now() + interval]() mutable {
        if (Clock::now() < next) return;
        for (const int node : nodes) {
            // One that exits without an error in its log was ended by a probe, which on a slow host it may yet pass.
            const std::string cause = node_diagnosis(cluster.guest(node));
            if (!cause.empty() && !cause.ends_with("keeps exiting:")) fail("on {}, {}", node_name(node), cause);
        }
        next = Clock::now() + interval;
    };
}

}  // namespace kci
