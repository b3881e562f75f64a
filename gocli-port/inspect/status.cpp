#include "inspect/status.hpp"

#include "system/lock.hpp"

namespace kci {
namespace {

using State = ClusterStatus::State;

}  // namespace

ClusterStatus quick_status(const ClusterView& cluster) {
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
        if (record.stage == Stage::creating) return {State::broken, {record.interrupted_making()}};
        return {State::broken,
                {fmt::format("a command was interrupted ({}). Run `kci start`.", name_of(record.pending->kind))}};
    }
    // Nothing at all is left after a reboot of the host.
    if (no_vm) return {State::stopped, {"its VMs ended without `kci stop`. Run `kci start`."}};
    if (record.stage == Stage::paused) return {State::paused, {"it is paused. Run `kci resume`."}};
    ClusterStatus status{State::running};
    for (const auto& node : record.nodes) {
        // An ordered fault breaks the cluster only if it takes the API away.
        if (const auto trouble = cluster.trouble(node.number)) {
            const bool breaks = !node.fault || (record.is_control_plane(node.number) && cluster.api_trouble());
            status.add({trouble->what, "", trouble->remedy, breaks});
        }
        if (cluster.spec.is_unfinished(node.number))
            status.add({"the upgrade of " + node_name(node.number) + " has failed", "",
                        "Run `kci upgrade` again, or `kci reset`."});
    }
    if (has_hub && cluster.hub().uplink_state() == Vm::UplinkState::ended)
        status.add({"the process that links the API with the host has ended", "", "Run `kci start`.", true});
    if (!has_hub) status.add({"the hub that links the nodes is not running", "", "Run `kci start`.", true});
    return status;
}

void ClusterStatus::add(Finding finding) {
    if (finding.breaks) {
        state = State::broken;
        problems.push_back(finding.what);
    }
    findings.push_back(std::move(finding));
}

ClusterStatus full_status(const ClusterView& cluster) {
    ClusterStatus status = quick_status(cluster);
    if (status.state != State::running) return status;
    for (auto& finding : examine(cluster)) status.add(std::move(finding));
    return status;
}

}  // namespace kci
