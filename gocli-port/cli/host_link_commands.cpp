#include "cli/command.hpp"
#include "cluster/client_files.hpp"
#include "cluster/merged_kubeconfig.hpp"
#include "lifecycle/host_links.hpp"
#include "model/addressing.hpp"
#include "model/ports.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

int ports(Invocation& call) {
    const auto cluster = call.running_cluster();
    std::map<std::string, int> by_name = cluster.record.node(cluster.control_plane()).ports;
    std::vector<Strings> rows;
    const auto add_row = [&](const std::string& name, int guest_port, std::string_view protocol) {
        if (by_name.contains(name))
            rows.push_back({fmt::format("{}/{} -> 127.0.0.1:{}", guest_port, protocol, by_name.at(name)), name});
    };
    // gocli lists node N's SSH as port 2200 + N.
    for (const auto& port : port_table)
        add_row(std::string(port.name), port.name == "ssh" ? 2201 : port.guest_port, port.protocol);
    for (const auto& node : cluster.record.nodes) {
        if (node.role == NodeRecord::Role::control_plane || !node.ports.contains("ssh")) continue;
        by_name["ssh-" + node_name(node.number)] = node.ports.at("ssh");
        add_row("ssh-" + node_name(node.number), 2200 + node.number, "tcp");
        by_name.try_emplace("ssh-worker", node.ports.at("ssh"));
    }
    add_row("vnc", 5901, "tcp");
    for (const auto& port : cluster.record.extra_ports)
        add_row(port.name, port.service.empty() ? port.guest_port : std::stoi(split(port.name, ':').back()),
                port.protocol);
    by_name["console"] = by_name.at("https");

    const std::string name = call.operand(0);
    if (name.empty()) {
        call.report(by_name, table_text(rows));
    } else if (by_name.contains(name)) {
        print(fmt::format("{}\n", by_name[name]));
    } else {
        if (name == "vnc")
            fail("the nodes have no display. Give `up` the flag --vnc-port, or read {}.",
                 cluster.vm(cluster.control_plane()).console_file().string());
        refuse("there is no port \"{}\". Give one of {}.", printable(name), join(keys_of(by_name), ", "));
    }
    return 0;
}

int forward(Invocation& call) {
    call.finished_cluster();
    const int port = forward_service(call.settled_cluster().timed_for(Work::moment), call.operand(0));
    const std::string address = fmt::format("127.0.0.1:{}", port);
    call.report({{"address", address}, {"port", port}}, address + "\n");
    return 0;
}

int mount(Invocation& call) {
    if (!call.arguments.operands.empty()) {
        // It is one mount, so a comma is a part of it.
        const Json typed = parse_value({.type = ValueType::mounts}, join_list(call.arguments.operands), "HOST:NODE");
        if (typed.empty()) refuse("usage: kci mount HOST:NODE");
        mount_folder(call.whole_cluster().timed_for(Work::moment), typed.front());
    }
    Json list = Json::array();
    std::vector<Strings> rows{{"HOST", "NODE", "MODE"}};
    const Cluster cluster = call.cluster();
    for (const auto& one : cluster.record.mounts) {
        list.push_back({{"host", one.host}, {"node", one.node}, {"readOnly", one.read_only}});
        rows.push_back({one.host, one.node, one.read_only ? "ro" : "rw"});
    }
    call.report(list, table_text(rows));
    return 0;
}

int unmount(Invocation& call) {
    const std::string folder = parse_value({.type = ValueType::path}, call.operand(0), "NODE-PATH");
    unmount_folder(call.finished_cluster().timed_for(Work::moment), folder);
    return 0;
}

int kubeconfig(Invocation& call) {
    const fs::path file = call.cluster().paths.kubeconfig();
    if (!call.arguments.flag("merge")) {
        call.report({{"path", file}}, call.arguments.flag("print") ? read_file(file) : file.string() + "\n");
        return 0;
    }
    if (call.arguments.flag("print")) refuse("--merge and --print exclude each other. Give one of them.");
    const Cluster cluster = call.finished_cluster();
    const Json fresh = fresh_kubeconfig(cluster);
    merge_kubeconfig(cluster.paths, fresh, call.environment);
    const std::string context = fresh.at("current-context");
    note(fmt::format("Your kubeconfig has the context. `kubectl config use-context {}` makes it the current one.",
                     context));
    call.report({{"path", file}, {"context", context}}, context + "\n");
    return 0;
}

}  // namespace

Subcommands host_link_commands() {
    return {{"ports", "[NAME]", "Show the ports on 127.0.0.1.", ports, {output_option, {"container-name", "NAME", ""}}},
            {"forward",
             "SERVICE",
             "Print an address that reaches [NAMESPACE/]SERVICE[:PORT] until `down`.",
             forward,
             {output_option}},
            {"mount",
             "[HOST:NODE]",
             "Mount a folder of the host on every node, and list the mounts. Add :ro to protect it.",
             mount,
             {output_option}},
            {"unmount", "NODE-PATH", "Take such a folder away again.", unmount},
            {"kubeconfig",
             "",
             "Print the kubeconfig's path.",
             kubeconfig,
             {{"print", "", "Print its contents."},
              {"merge", "", "Add the context kci-NAME to your own kubeconfig, until `down`."},
              output_option}}};
}

}  // namespace kci
