#include "inspect/topology_view.hpp"

#include "devices/kinds.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

Json unit_report(const std::string& node, const std::string& name, bool failed, const std::vector<DeviceRow>& rows) {
    Json unit{{"name", name}, {"health", failed ? "Unhealthy" : "Healthy"}, {"pciAddress", ""}, {"holder", ""}};
    for (const auto& row : rows) {
        if (row.device.node != node || row.serial != name) continue;
        unit.update(
            {{"health", row.health}, {"pciAddress", row.pci_address}, {"holder", row.held() ? row.holder() : ""}});
    }
    return unit;
}

Json device_report(const GuestSpec& guest, int node, const Device& device, const std::vector<DeviceRow>& rows) {
    Json report = unit_report(node_name(node), device.name(), device.failed, rows);
    report.update({{"kind", device.kind}, {"parts", Json::array()}});
    if (device.bytes != 0) report["sizeBytes"] = device.bytes;
    if (device.model)
        report.update({{"model", device.model->name}, {"id", device.model->id}, {"class", device.model->pci_class}});
    for (const auto& part : parts_of(device, guest.offering)) {
        if (part != device.name())
            report["parts"].push_back(unit_report(node_name(node), part, device.has_failed(part), rows));
    }
    return report;
}

Json& devices_at(Json& numa_nodes, const Port& port) {
    Json& numa_node = numa_nodes[port.numa];
    if (port.switch_name.empty()) return numa_node["devices"];
    for (Json& known : numa_node["switches"]) {
        if (known.at("name") == port.switch_name) return known["devices"];
    }
    return numa_node["switches"].emplace_back(Json{{"name", port.switch_name}})["devices"];
}

std::string unit_line(const Json& unit) {
    Strings words{unit.at("name")};
    if (unit.contains("sizeBytes")) words.push_back(size_text(unit.at("sizeBytes")));
    for (const char* detail : {"/model", "/id", "/pciAddress"}) {
        if (!text_at(unit, detail).empty()) words.push_back(text_at(unit, detail));
    }
    words.push_back(unit.at("health"));
    if (!text_at(unit, "/holder").empty()) words.push_back("held by " + text_at(unit, "/holder"));
    return join(words, "  ");
}

std::string branches(const Json& parent, const std::string& margin) {
    std::vector<std::pair<std::string, const Json*>> children;
    for (const Json& numa : dig(parent, "/numaNodes"))
        children.emplace_back("NUMA node " + text_at(numa, "/id"), &numa);
    for (const char* list : {"/devices", "/parts"}) {
        for (const Json& unit : dig(parent, list)) children.emplace_back(unit_line(unit), &unit);
    }
    for (const Json& hub : dig(parent, "/switches")) children.emplace_back("switch " + text_at(hub, "/name"), &hub);
    std::string text;
    for (const auto& [line, child] : children) {
        const bool last = child == children.back().second;
        text += fmt::format("{}{} {}\n{}", margin, last ? "└─" : "├─", line,
                            branches(*child, margin + (last ? "   " : "│  ")));
    }
    return text;
}

}  // namespace

Json topology_report(const GuestSpec& guest, const std::vector<NodeRecord>& nodes, const std::vector<DeviceRow>& rows) {
    Json reports = Json::array();
    for (const auto& node : nodes) {
        const Machine machine = guest.machine_of(node.number);
        Json numa_nodes;
        for (int numa = 0; numa < machine.numa_nodes; ++numa)
            numa_nodes.push_back({{"id", numa}, {"devices", Json::array()}, {"switches", Json::array()}});
        for (const auto& device : hot_plugged(node.devices)) {
            const Port port = device.port < 0 ? Port{device.index % machine.numa_nodes} : machine.ports.at(device.port);
            devices_at(numa_nodes, port).push_back(device_report(guest, node.number, device, rows));
        }
        reports.push_back({{"name", node_name(node.number)},
                           {"cpus", machine.cpus},
                           {"memoryBytes", machine.memory},
                           {"numaNodes", numa_nodes}});
    }
    return {{"nodes", reports}};
}

std::string draw_topology(const Json& report) {
    std::string text;
    for (const Json& node : report.at("nodes")) {
        text += fmt::format("{}  {} CPUs  {}\n{}", text_at(node, "/name"), text_at(node, "/cpus"),
                            size_text(node.at("memoryBytes")), branches(node, ""));
    }
    return text;
}

}  // namespace kci
