#include "cli/command.hpp"
#include "lifecycle/node_faults.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/snapshots.hpp"
#include "lifecycle/upgrade.hpp"
#include "model/addressing.hpp"
#include "settings/values.hpp"
#include "store/secrets.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

int snapshot_save(Invocation& call) {
    const Cluster cluster = call.finished_cluster();
    save_snapshot(cluster.record.stage == Stage::stopped ? cluster : call.settled_cluster(), call.operand(0));
    return 0;
}

int snapshot_restore(Invocation& call) {
    restore_snapshot(call.finished_cluster(), call.operand(0));
    return 0;
}

int snapshot_list(Invocation& call) {
    Json list = Json::array();
    std::vector<Strings> rows{{"NAME", "SAVED", "SIZE", "HOLDS"}};
    for (const auto& snapshot : list_snapshots(call.cluster().paths)) {
        const std::string created = snapshot.created == 0 ? "" : time_text(snapshot.created);
        if (snapshot.damage)
            warn(fmt::format("the snapshot {0} cannot be restored, and `kci snapshot rm {0}` removes it: {1}",
                             snapshot.name, *snapshot.damage));
        list.push_back({{"name", snapshot.name},
                        {"created", created},
                        {"bytes", snapshot.bytes},
                        {"hasMemory", snapshot.has_memory},
                        {"damaged", snapshot.damage.has_value()}});
        const char* holds = snapshot.has_memory ? "disks and memory" : "disks";
        rows.push_back(
            {snapshot.name, created, rounded_size_text(snapshot.bytes), snapshot.damage ? "damaged" : holds});
    }
    call.report(list, table_text(rows));
    return 0;
}

int snapshot_remove(Invocation& call) {
    remove_snapshot(call.finished_cluster(), call.operand(0));
    return 0;
}

int node_add(Invocation& call) {
    const std::string name = node_name(add_node(call.whole_cluster(), {call.folders.downloads()}));
    call.report({{"name", name}}, name + "\n");
    return 0;
}

int node_remove(Invocation& call) {
    call.finished_cluster();
    const auto cluster = call.settled_cluster();  // the node itself may be stopped
    remove_node(cluster, cluster.record.node_called(call.operand(0)));
    return 0;
}

int node_fail(Invocation& call) {
    const std::string how = lower(trim(call.arguments.value("how").value_or("power")));
    const auto fault = named<NodeFault>(how);
    if (const auto all = names_of(NodeFault{}); !fault)
        refuse("--how=\"{}\" is not valid. Give one of {}.", printable(how), join({all.begin(), all.end()}, ", "));
    call.finished_cluster();
    const Cluster cluster = call.settled_cluster();
    const int node = cluster.record.node_called(call.operand(0));
    fail_node(cluster, node, *fault);
    note(fmt::format("{}. `kci node heal {}` undoes that.", cluster.record.node(node).fault_text(), node_name(node)));
    return 0;
}

int node_heal(Invocation& call) {
    call.finished_cluster();
    const Cluster cluster = call.settled_cluster();
    const int node = cluster.record.node_called(call.operand(0));
    if (cluster.trouble(node)) heal_node(cluster, node);
    note(node_name(node) + " has no fault.");
    return 0;
}

void tell_changes(const ClusterRecord& now, const ClusterRecord& target) {
    for (const auto& change : changes_between(now.request, target.request)) note(change.second);
    Strings added = target.guest.machine.kernel_arguments;
    std::erase_if(added, [&](const std::string& word) {
        return includes(now.guest.machine.kernel_arguments, word) || contains(word, "nvme");
    });
    if (!added.empty()) note(fmt::format("The kernel gets {} after `kci stop` and `kci start`.", join(added, " ")));
}

int upgrade(Invocation& call) {
    const auto began = Clock::now();
    const Cluster cluster = call.whole_cluster();
    UpgradeWish wish{.provider = provider_option(call)};
    for (const int node : cluster.record.node_numbers()) {
        const auto is_it = [&](const std::string& typed) { return cluster.record.node_called(typed) == node; };
        if (std::ranges::count_if(call.arguments.operands, is_it) > 0) wish.nodes.push_back(node);
    }
    const UpgradeRequest request = make_upgrade_request(call.settings, call.folders, cluster.record, wish);
    hide_secrets_of(request.target);
    for (const auto& warning : request.warnings) warn(warning);
    tell_changes(cluster.record, request.target);
    const bool changed = upgrade_cluster(cluster.with_asked_time_anew().timed_for(Work::start), request);
    const double seconds = seconds_since(began);
    note(changed ? fmt::format("The cluster {} is ready ({:.1f} s).", call.location.name, seconds)
                 : "There is nothing to change.");
    Json nodes = Json::array();
    for (const int node : cluster.record.node_numbers())
        nodes.push_back({{"name", node_name(node)}, {"provider", cluster.spec.provider_of(node).name}});
    call.report({{"name", call.location.name},
                 {"changed", changed},
                 {"provider", cluster.spec.provider.name},
                 {"kubernetes", kubernetes_in(cluster.record.image_variables)},
                 {"nodes", nodes},
                 {"seconds", seconds}},
                "");
    return 0;
}

}  // namespace

Subcommands change_commands() {
    return {{"snapshot save", "NAME", "Save the cluster as it is, NVMe contents included.", snapshot_save},
            {"snapshot restore", "NAME", "Go back to a snapshot. Later changes are lost.", snapshot_restore},
            {"snapshot list", "", "List the cluster's snapshots.", snapshot_list, {output_option}},
            {"snapshot rm", "NAME", "Delete a snapshot.", snapshot_remove},
            {"node add", "", "Add a worker, and print its name.", node_add, {output_option}},
            {"node remove", "NODE", "Remove a worker, with its pods and disks.", node_remove},
            {"node fail",
             "NODE",
             "Give a node a fault, until `node heal`.",
             node_fail,
             {{"how", "FAULT", "power, freeze, kubelet, partition or slow. The default is power."}}},
            {"node heal", "NODE", "Undo a node's fault.", node_heal},
            {"upgrade",
             "[NODE...]",
             "Give the running cluster, or these nodes, another provider and the gates and drop-ins of the settings.",
             upgrade,
             {{"to", "PROVIDER", "The provider, at most one minor up or back. The default keeps each node's own."},
              output_option},
             Scope::everything}};
}

}  // namespace kci
