#include "cli/command.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/snapshots.hpp"
#include "model/addressing.hpp"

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

}  // namespace

Subcommands change_commands() {
    return {{"snapshot save", "NAME", "Save the cluster as it is, NVMe contents included.", snapshot_save},
            {"snapshot restore", "NAME", "Go back to a snapshot. Later changes are lost.", snapshot_restore},
            {"snapshot list", "", "List the cluster's snapshots.", snapshot_list, {output_option}},
            {"snapshot rm", "NAME", "Delete a snapshot.", snapshot_remove},
            {"node add", "", "Add a worker, and print its name.", node_add, {output_option}},
            {"node remove", "NODE", "Remove a worker, with its pods and disks.", node_remove}};
}

}  // namespace kci
