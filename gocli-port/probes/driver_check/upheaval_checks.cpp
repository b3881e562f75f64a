#include "lifecycle/node_faults.hpp"
#include "probes/driver_check/checks.hpp"
#include "probes/driver_check/plugin_control.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Runs `undo` also if `work` fails, and then the first failure counts.
void with_undo(const std::function<void()>& work, const std::function<void()>& undo) {
    try {
        work();
    } catch (const std::exception&) {
        const Uninterruptible finish_first("putting the cluster back as it was");
        if (const auto problem = failure_of(undo)) warn(*problem);
        throw;
    }
    undo();
}

void expect_business_as_usual(Trial& trial, const Strings& devices, const ContainerView& not_the_drivers = {}) {
    expect_offer(trial, devices, 0);
    trial.await_running(trial.holder().name);
    expect_sharing(trial, not_the_drivers);
    expect_turnover(trial);
}

void survives_upgrade(Trial& trial) {
    const auto go_to = [&](const std::string& provider) {
        trial.subject.upgrade(trial.cluster().timed_for(Work::after_addons), provider);
    };
    const std::string first = trial.cluster().spec.provider.name;
    // Each minor hides other paths from a container.
    const ContainerView of_the_kubelet = view_without_claim(trial);
    const Strings devices = usable_devices(trial);
    with_undo(
        [&] {
            go_to(trial.subject.other_provider);
            expect_business_as_usual(trial, devices, of_the_kubelet);
        },
        [&] { go_to(first); });
    expect_business_as_usual(trial, devices, of_the_kubelet);
}

void survives_power_cut(Trial& trial) {
    if (const std::string obstacle = obstacle_to(trial.cluster().record, trial.subject.node, NodeFault::power);
        !obstacle.empty())
        throw Inapplicable(obstacle);
    expect_device_after_boot(trial,
                             [&](const Cluster& cluster) { fail_node(cluster, trial.subject.node, NodeFault::power); });
}

void survives_partition(Trial& trial) {
    const int node = trial.subject.node;
    if (trial.cluster().record.control_planes() == std::vector{node})
        fail<Inapplicable>(
            "it needs a device on a node that can be cut off from the API server, so run `kci node add`");
    trial.holder();
    const Strings devices = usable_devices(trial);
    with_undo(
        [&] {
            fail_node(trial.cluster(), node, NodeFault::partition);
            trial.expect([&] {
                return has_condition(trial.cluster().api().get("/api/v1/nodes/" + node_name(node)), "Ready")
                           ? "the node is still Ready"
                           : "";
            });
        },
        [&] { heal_node(trial.cluster().timed_for(Work::after_addons), node, DriverWait::left_out); });
    expect_business_as_usual(trial, devices);
}

}  // namespace

DriverChecks upheaval_checks() {
    DriverChecks checks{
        {"power-cut", "After a power cut a pod gets its device back.", survives_power_cut},
        {"partition", "A held claim outlasts a time in which its node cannot reach the API server.",
         survives_partition},
        {"upgrade", "A held claim outlasts a step to another minor of Kubernetes and back, and new claims are served.",
         survives_upgrade}};
    for (auto& check : checks) check.on_request = true;
    return checks;
}

}  // namespace kci
