#include "store/migrations.hpp"

#include <fmt/format.h>
#include "base/files.hpp"

namespace kci {
namespace {

void add_version_1_disks(const std::string& kind, const Json& sizes, Json& devices) {
    for (std::size_t index = 0; index < sizes.size(); ++index)
        devices.push_back({{"kind", kind}, {"index", index}, {"bytes", sizes[index]}});
}

/// Version 1 stored no layout. This is the one that it computed at each start.
Json version_1_layout(const Json& machine, const Json& devices) {
    const int numa_nodes = machine.at("numa_nodes");
    Json layout;
    const auto add_port = [&](const std::string& name, int slot, int index) {
        layout[name] = {{"slot", slot},
                        {"function", index / numa_nodes},
                        {"number", slot * 8 + index},
                        {"bus", numa_nodes == 1 ? "pcie.0" : fmt::format("numa{}", index % numa_nodes)}};
    };
    int slot = 1;
    for (const char* name : {"vga", "root", "eth0", "uplink", "rng", "hda", "ich9-hda"}) layout[name]["slot"] = slot++;
    for (int numa = 0; numa_nodes > 1 && numa < numa_nodes; ++numa)
        layout[fmt::format("numa{}", numa)] = {{"slot", 0x10 + numa}, {"number", 0x40 + numa * 0x18}};
    for (int index = 0; index < 8; ++index) add_port(fmt::format("nvme-port{}", index), 8, index);
    for (int index = 0; index < machine.at("secondary_nics"); ++index)
        add_port(fmt::format("nic-port{}", index + 1), 9, index);
    for (const auto& device : devices) {
        const int index = device.at("index");
        if (device["kind"] == "shared") add_port(fmt::format("shared-{}-port", index), 0xa, index);
        if (device["kind"] == "host") add_port("gpu-port", 0xb, 0);
        if (device["kind"] == "scsi") layout["scsi"] = {{"slot", 0xc}};
        if (device["kind"] == "usb")
            layout[fmt::format("xhci{}", index / 2)] = {{"slot", 0xd}, {"function", index / 2}};
    }
    return layout;
}

/// Version 1 had one stage for every change, and told them apart by other members.
void move_version_1_stage(Json& record) {
    const bool finished = record.at("stage") != "creating" && record["stage"] != "failed";
    if (record["stage"] == "changing") {
        record["stage"] = "running";
        record["pending"] = {{"kind", "start"}};
    }
    for (const auto& node : record.at("nodes")) {
        if (finished && node.at("joined") == false && node.at("number") != 1)
            record["pending"] = {{"kind", "node remove"}, {"node", node["number"]}};
    }
    if (!record.at("restoring").get<std::string>().empty())
        record["pending"] = {{"kind", "snapshot restore"}, {"snapshot", record["restoring"]}};
}

}  // namespace

void record_from_version_1(Json& record) {
    Json &guest = record.at("guest"), &machine = guest.at("machine");
    Json fixed = Json::array();
    for (const std::string kind : {"scsi", "usb", "shared"})
        add_version_1_disks(kind, machine.at(kind + "_disks"), fixed);
    if (!machine.at("gpu").get<std::string>().empty()) {
        fixed.push_back(
            {{"kind", "host"}, {"index", 0}, {"host_address", machine["gpu"]}, {"only_node", guest.at("nodes")}});
        machine["iommu_address_bits"] = 39;
    }
    guest["devices"] = fixed;
    add_version_1_disks("nvme", record.at("initial_nvme"), guest["devices"]);
    for (auto& node : record.at("nodes")) {
        Json& devices = node["devices"] = node.at("nvme");
        for (auto& device : devices) device["kind"] = "nvme";
        for (const auto& device : fixed) {
            if (device.value("only_node", node.at("number")) == node["number"]) devices.push_back(device);
        }
        node["pci"] = version_1_layout(machine, devices);
    }
    move_version_1_stage(record);
}

void record_from_version_2(Json& record) {
    Json& request = record["request"];
    if (request.is_null()) request = Json::object();
    for (const char* id : {"KUBEVIRTCI_PROXY", "KUBEVIRTCI_DRA_DRIVER_SET"}) {
        if (request.contains(id)) record["secret_request"][id] = request[id];
        request.erase(id);
    }
    // Version 2 does not say which files are the user's, so any may be.
    if (request.contains("KUBEVIRTCI_DROPINS") || request.contains("KUBEVIRTCI_ADDONS")) {
        Json files = Json::object();
        for (const char* role : {"/guest/control_plane/files", "/guest/worker/files"}) {
            for (const auto& path : keys_of(dig(record, role))) files[path] = true;
        }
        record["own_files"] = keys_of(files);
    }
    if (const Json port = dig(record, "/fixed_ports/vnc"); !port.is_null() && !dig(record, "/nodes/0/ports").empty())
        record["nodes"][0]["ports"]["vnc"] = port;
    for (auto& node : record.at("nodes")) node["role"] = node.at("number") == 1 ? "control-plane" : "worker";
    // A cluster that was made at version 1 has these two only as settings.
    Json& addons = record["addons"] = record.value("addons", Json::array());
    for (const auto& [setting, name] : {std::pair{"KUBEVIRT_DEPLOY_CDI", "cdi"}, {"KUBEVIRT_WITH_MULTUS", "multus"}}) {
        const auto is_it = [name = name](const Json& addon) { return addon.at("name") == name; };
        if (request.value(setting, "") == "true" && std::none_of(addons.begin(), addons.end(), is_it))
            addons.push_back({{"name", name}, {"title", name}, {"ready", true}});
    }
    // Of an add-on's objects it names only the workloads.
    for (auto& addon : addons) {
        addon["objects"] = Json::array();
        for (const auto& object : dig(addon, "/awaited")) {
            if (object.at("apiVersion") == "apps/v1" && object.size() == 3) addon["objects"].push_back(object);
        }
    }
}

void saved_image_from_version_1(Json& saved) {
    // "QEMU emulator version 7.2.0; tcg; CPU 0123456789abcdef", or empty without memory.
    const std::string host = saved.at("host"), marker = "; CPU ";
    if (host.empty()) return;
    const auto cpu = host.rfind(marker), accel = host.rfind("; ", cpu - 1);
    saved["memory"] = {{"qemu", host.substr(0, accel)},
                       {"accel", host.substr(accel + 2, cpu - accel - 2)},
                       {"cpu", host.substr(cpu + marker.size())}};
}

}  // namespace kci
