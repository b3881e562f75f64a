#include <thread>

#include "cli/command.hpp"
#include "devices/kinds.hpp"
#include "inspect/device_sources.hpp"
#include "inspect/health.hpp"
#include "inspect/pending.hpp"
#include "inspect/topology_view.hpp"
#include "lifecycle/lab.hpp"
#include "model/addressing.hpp"
#include "probes/selector_judge.hpp"
#include "request/request.hpp"
#include "request/topology_request.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

struct View {
    Json json;
    std::string text;
};

View history_view(const Cluster& cluster, const std::string& pod) {
    Json entries = Json::array();
    std::vector<Strings> rows{{"NODE", "SERIAL", "PCI ADDRESS", "UUID", "CLAIM", "POD", "PREPARED", "RELEASED"}};
    for (const auto& entry : read_device_history(cluster)) {
        const Strings pods = entry.at("pods");
        if (!pod.empty() && !includes(pods, pod)) continue;
        const auto cell = [&](const char* name) { return scalar_text(entry.at(name)); };
        entries.push_back(entry);
        rows.push_back({cell("node"), cell("serial"), cell("pciAddress"), cell("uuid"),
                        cell("claimName").empty() ? "" : cell("claimNamespace") + "/" + cell("claimName"),
                        join(pods, ","), cell("preparedAt"), cell("releasedAt")});
    }
    return {{{"history", entries}}, table_text(rows)};
}

View current_view(const Cluster& cluster, const std::string& pod_name) {
    const DeviceSources sources = read_device_sources(cluster);
    const auto devices = device_rows(sources);
    View view{{{"devices", Json::array()}}};
    std::vector<Strings> rows{{"NODE", "SERIAL", "PCI ADDRESS", "UUID", "HEALTH", "CLAIM", "POD"}};
    if (!sources.vms.empty()) rows.front().emplace_back("VM");
    for (const auto& row : devices) {
        if (!pod_name.empty() && !includes(row.pods, pod_name)) continue;
        view.json["devices"].push_back({{"node", row.device.node},
                                        {"driver", row.device.id.driver},
                                        {"pool", row.device.id.pool},
                                        {"name", row.device.id.name},
                                        {"serial", row.serial},
                                        {"pciAddress", row.pci_address},
                                        {"uuid", row.uuid},
                                        {"health", row.health},
                                        {"claim", row.claim},
                                        {"pods", row.pods},
                                        {"vms", row.vms}});
        rows.push_back(
            {row.device.node, row.serial, row.pci_address, row.uuid, row.health, row.claim, join(row.pods, ",")});
        if (!sources.vms.empty()) rows.back().push_back(join(row.vms, ","));
    }
    view.text = table_text(rows);
    if (pod_name.empty()) return view;

    const Strings name = split(pod_name, '/');
    const Json pod =
        cluster.api().get(fmt::format("/api/v1/namespaces/{}/pods/{}", url_encode(name[0]), url_encode(name[1])));
    if (pod.is_null()) fail("there is no pod {}. With --history, the devices of a deleted pod are shown.", pod_name);
    view.json["deviceStatus"] = pod_device_status(pod, sources, devices);
    if (const PendingReport pending = explain_pending(cluster, pod, sources, std::bind_front(judge_selectors, cluster));
        !pending.text.empty()) {
        view.json.update({{"pending", pending.text}, {"verdicts", pending.verdicts}});
        view.text += fmt::format("\n{} is pending. {}\n", pod_name, pending.text);
    }
    return view;
}

int devices(Invocation& call) {
    std::string pod = trim(call.arguments.value("pod").value_or(""));
    if (!pod.empty() && !contains(pod, "/")) pod = "default/" + pod;
    if (!pod.empty() && split(pod, '/').size() != 2)
        refuse("--pod=\"{}\" is not valid. Give NAMESPACE/NAME.", printable(pod));
    const auto cluster = call.running_cluster();
    for (Json shown;; throw_if_interrupted()) {
        const Cluster round = cluster.allowing(180s).with_asked_time_anew();
        if (!call.arguments.flag("history")) require_answering_api(round);
        const View view = call.arguments.flag("history") ? history_view(round, pod) : current_view(round, pod);
        if (view.json != shown) call.report(view.json, (shown.is_null() ? "" : "\n") + view.text);
        if (!call.arguments.flag("watch")) return 0;
        shown = view.json;
        std::this_thread::sleep_for(1s);
    }
}

using Change = std::function<void(const Cluster& cluster, int node, const std::string& serial)>;

int change_device(Invocation& call, const std::string& title, const Change& change) {
    const auto cluster = call.whole_cluster();
    const int node = cluster.record.node_called(call.operand(0));
    in_phase(title, [&] { change(cluster, node, trim(call.operand(1))); });
    return 0;
}

DeviceWish wish_of(const Invocation& call) {
    const auto given = [&](const std::string& option, const Setting& like, const std::string& usual) {
        return parse_value(like, call.arguments.value(option).value_or(usual), "--" + option);
    };
    Strings kinds;
    for (const DeviceKind* kind : device_kinds()) {
        if (kind->hot_plug() != nullptr) kinds.push_back(kind->name);
    }
    const std::string choices = join(kinds, "|"), name = trim(call.operand(1));
    DeviceWish wish{{given("kind", {.type = ValueType::choice, .choices = choices},
                           includes(kinds, kind_of(name)) ? kind_of(name) : default_kind)},
                    {given("numa", {.type = ValueType::integer, .least = 0, .most = 7}, "0"),
                     trim(call.arguments.value("switch").value_or(""))}};
    if (call.arguments.value("numa") && call.arguments.value("switch"))
        refuse("a switch is on one NUMA node already. Give either --numa or --switch.");
    const std::string own = kind_called(wish.device.kind).hot_plug()->own_key();
    for (const std::string key : {"size", "vfs"}) {
        if (key != own && call.arguments.value(key))
            refuse("a device of the kind {} takes no --{}. Leave it out.", wish.device.kind, key);
    }
    if (own == "size") wish.device.bytes = given("size", disk_size_setting, size_text(usual_disk_bytes));
    if (own == "vfs") wish.device.functions = given("vfs", setting_named("VFS_COUNT"), std::to_string(usual_functions));
    if (const auto model = call.arguments.value("model"))
        wish.device.model = fitted_to(wish.device.kind, find_model({}, trim(*model), "--model").model, "--model");
    return wish;
}

int add(Invocation& call) {
    const DeviceWish wish = wish_of(call);
    std::string added;
    change_device(call, "Plugging in the device", [&](const Cluster& cluster, int node, const std::string& serial) {
        added = add_device(cluster, node, serial, wish);
    });
    call.report({{"serial", added}}, added + "\n");
    return 0;
}

int remove(Invocation& call) { return change_device(call, "Unplugging the device", remove_device); }

int set_failed(Invocation& call, bool failed) {
    return change_device(call, failed ? "Failing the device" : "Healing the device",
                         [&](const Cluster& cluster, int node, const std::string& serial) {
                             set_device_failed(cluster, node, serial, failed);
                         });
}

int fault(Invocation& call) {
    const std::string driver_call =
        parse_value({.type = ValueType::choice, .choices = "prepare|unprepare|bind"}, call.operand(0), "the call");
    const std::string behaviour =
        parse_value({.type = ValueType::choice, .choices = "error|delay|off"}, call.operand(1), "the fault");
    const Json seconds = parse_value({.type = ValueType::integer, .least = 1, .most = 86400},
                                     call.arguments.value("seconds").value_or("60"), "--seconds");
    if (behaviour != "delay" && call.arguments.value("seconds"))
        warn("--seconds has no effect on any fault but delay.");
    std::optional<side_channel::Fault> wanted;
    if (behaviour != "off") wanted = {behaviour == "error", seconds};
    const auto cluster = call.running_cluster();
    if (!cluster.spec.builtin_driver)
        fail("this cluster does not run kci's driver, so it has no faults to set. Make it with KUBEVIRTCI_DRA=true.");
    if (driver_call == "unprepare" && behaviour != "off" && cluster.spec.device_api != DeviceApi::dra)
        warn("The fault has no effect, because the device plugin API has no unprepare call.");
    if (driver_call == "bind" && behaviour != "off" && !cluster.spec.offering.has(DraFeature::binding))
        warn("The fault has no effect without K8S_FEATURE_GATES=DRADeviceBindingConditions=true.");
    for (const int node : call.operand(2).empty() ? cluster.record.node_numbers()
                                                  : std::vector{cluster.record.node_called(call.operand(2))}) {
        set_driver_fault(cluster.guest(node), driver_call, wanted);
    }
    return 0;
}

Json planned_topology(const Invocation& call) {
    Arguments given = call.arguments;
    if (!call.operand(0).empty()) given.options.emplace_back("topology", call.operand(0));
    const GuestSpec guest = make_request({call.environment, given, Scope::plan}, call.folders).plan.guest;
    std::vector<NodeRecord> nodes;
    for (int node = 1; node <= guest.nodes; ++node) nodes.push_back({node, devices_of_node(guest, node)});
    const auto file = given.value("topology");
    note(file ? fmt::format("This is what `up` would make of {}.", printable(*file))
              : "No such cluster exists. This is what `up` would make.");
    return topology_report(guest, nodes, {});
}

Json present_topology(const Cluster& cluster) {
    note(fmt::format("This is the cluster {} as it is now. `kci topology FILE` draws a file or a preset.",
                     cluster.record.name));
    const bool answers = cluster.record.stage == Stage::running && !cluster.api_trouble();
    if (answers) require_answering_api(cluster);
    return topology_report(cluster.spec, cluster.record.nodes,
                           answers ? device_rows(read_device_sources(cluster)) : std::vector<DeviceRow>());
}

int topology(Invocation& call) {
    if (call.arguments.flag("schema")) {
        print(pretty(render_template("schemas/topology.yaml").front()));
        return 0;
    }
    const bool is_named = !call.operand(0).empty() || call.arguments.value("topology");
    const Json report = !is_named && fs::exists(call.location.paths.record()) ? present_topology(call.cluster())
                                                                              : planned_topology(call);
    call.report(report, draw_topology(report));
    return 0;
}

}  // namespace

Subcommands device_commands() {
    return {{"topology",
             "[FILE]",
             "Draw the cluster's NUMA nodes, switches and devices, or those of a file or preset.",
             topology,
             {{"schema", "", "Print the JSON Schema of a topology file instead."}, output_option},
             Scope::plan},
            {"devices",
             "",
             "Show who holds which device.",
             devices,
             {{"pod", "NS/NAME", "Only this pod's devices. For a pending pod, why it has none."},
              {"w,watch", "", "Print again at each change."},
              {"history", "", "Show past holders too."},
              output_option}},
            {"device add",
             "NODE [SERIAL]",
             "Plug in a new device, and print its name.",
             add,
             {{"kind", "KIND", "nvme, which is the default, or with a topology gpu, nic or vgpu."},
              {"size", "SIZE", "The size of an NVMe device. The default is 1G."},
              {"vfs", "N", "The virtual functions of a NIC. The default is 2."},
              {"model", "MODEL", "What it passes for: a model such as nvidia-t4, or a model's file."},
              {"numa", "N", "Its NUMA node in a topology. The default is 0."},
              {"switch", "NAME", "The switch of a topology that it sits behind."},
              output_option}},
            {"device remove", "NODE [SERIAL]", "Unplug a device that nothing holds, and delete its data.", remove},
            {"device fail", "NODE [SERIAL]", "Make a device, or one part of it, fail.",
             [](Invocation& call) { return set_failed(call, true); }},
            {"device heal", "NODE [SERIAL]", "Repair it in place.",
             [](Invocation& call) { return set_failed(call, false); }},
            {"device fault",
             "prepare|unprepare|bind error|delay|off [NODE]",
             "Make the driver's calls fail or wait.",
             fault,
             {{"seconds", "N", "The delay. The default is 60."}}}};
}

}  // namespace kci
