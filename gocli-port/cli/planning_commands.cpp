#include <boost/algorithm/string/replace.hpp>

#include "base/shell.hpp"
#include "cli/command.hpp"
#include "devices/kinds.hpp"
#include "documents/yaml.hpp"
#include "lifecycle/supplies.hpp"
#include "model/addressing.hpp"
#include "plan/examples.hpp"
#include "plan/node_files.hpp"
#include "request/doctor.hpp"
#include "request/forecast.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::vector<std::uint64_t> nvme_sizes(const GuestSpec& guest) {
    std::vector<std::uint64_t> sizes;
    for (const auto& device : of_kind(devices_of_node(guest, 1), default_kind)) sizes.push_back(device.bytes);
    return sizes;
}

Strings addon_names_in(const Plan& plan) {
    Strings names;
    for (const auto& addon : plan.addons) names.push_back(addon.name);
    return names;
}

std::string plan_text(const Plan& plan, const std::string& name) {
    const GuestSpec& guest = plan.guest;
    Strings sizes, settings;
    for (const auto bytes : nvme_sizes(guest)) sizes.push_back(size_text(bytes));
    for (const auto& [id, value] : shown_request(plan.request, plan.secret_request))
        settings.push_back(id + "=" + value);
    const std::string through = guest.device_api == DeviceApi::none ? "" : " through " + name_of(guest.device_api);
    std::vector<Strings> rows{
        {"Cluster", name},
        {"Kubernetes", fmt::format("{} ({})", guest.provider.kubernetes, guest.provider.name)},
        {"Nodes", fmt::format("{}, each with {} CPUs and {}, under {}", guest.nodes, guest.machine.cpus,
                              size_text(guest.machine.memory), name_of(guest.machine.accel))},
        {"NVMe", join(sizes, ", ") + through},
        {"Settings", join(settings, " ")}};
    if (guest.has_topology()) {
        rows[2][1] = fmt::format("{}, under {}", guest.nodes, name_of(guest.machine.accel));
        rows[3] = {"Devices",
                   fmt::format("{}{}; `kci topology` draws them", hot_plugged(guest.devices).size(), through)};
    }
    if (!plan.addons.empty()) rows.push_back({"Add-ons", join(addon_names_in(plan), ", ")});
    for (const auto& [component, gates] : guest.control_plane.gates) {
        Strings states;
        for (const auto& [gate, on] : gates)
            states.push_back(fmt::format("{}={}{}", gate, on, plan.gate_sources.contains(gate) ? "" : " (default)"));
        rows.push_back({component, join(states, " ")});
    }
    return table_text(rows);
}

Strings qemu_words(const GuestSpec& guest, int node, const std::string& cluster) {
    return redact_texts(planned_arguments(guest, {.node = node, .cluster_name = cluster}));
}

/// With no secret in its files. The user's own may hold anything, so they are withheld unless they are asked for.
GuestSpec shown_guest(const Plan& plan, bool with_own_files) {
    GuestSpec guest = plan.guest;
    guest.cluster_configuration = redact_texts(guest.cluster_configuration);
    for (auto& [name, value] : guest.control_plane.kubelet_flags) value = masked(value);
    for (NodeRole* role : {&guest.control_plane, &guest.worker}) {
        for (auto& [path, content] : role->files) {
            const bool withheld =
                (!with_own_files && includes(plan.own_files, path)) || contains(content, "kind: Secret");
            content = withheld ? secret_mark : redact(content);
        }
    }
    return guest;
}

void print_files(const GuestSpec& guest, int node, const FileViews& files, const std::string& cluster, bool contents) {
    print(fmt::format("\nFiles of {}:\n", node_name(node)));
    for (const auto& [path, content] : files) {
        print(contents
                  ? fmt::format("--- {}\n{}{}", path, content, content.empty() || content.ends_with('\n') ? "" : "\n")
                  : fmt::format("  {}\n", path));
    }
    if (contents) print(fmt::format("--- QEMU\n{}\n", shell_join(qemu_words(guest, node, cluster))));
}

/// One node at a time, since each repeats the files that it shares with the others.
void print_with_nodes(Json report, int nodes, const std::function<Json(int)>& node_report) {
    const std::string list = "\n  \"nodes\": [";
    report["nodes"] = Json::array();
    const std::string outline = pretty(report);
    const std::size_t inside = outline.find(list) + list.size();
    print(outline.substr(0, inside));
    for (int node = 1; node <= nodes; ++node)
        print(boost::replace_all_copy("\n" + trim(pretty(node_report(node))), "\n", "\n    ") +
              (node < nodes ? "," : "\n  "));
    print(outline.substr(inside));
}

Json forecasts_json(const std::vector<Forecast>& forecasts) {
    Json list = Json::array();
    for (const auto& forecast : forecasts) {
        Strings objects, obstacles;
        for (const auto& object : forecast.objects) objects.push_back(summary_of(object));
        for (const auto& obstacle : forecast.obstacles) obstacles.push_back(obstacle.text);
        list.push_back(
            {{"name", forecast.title}, {"objects", objects}, {"loads", forecast.archives}, {"obstacles", obstacles}});
    }
    return redact_texts(list);
}

std::string forecasts_text(const Json& forecasts) {
    std::string text;
    for (const auto& forecast : forecasts) {
        const std::string name = forecast.at("name");
        text += forecast.at("objects").empty()
                    ? fmt::format("\nOnly `up` can tell what {} installs: that takes a download, or a cluster.\n", name)
                    : fmt::format("\nObjects of {}:\n", name);
        for (const std::string object : forecast.at("objects")) text += "  " + printable(object, 1000) + "\n";
        for (const std::string archive : forecast.at("loads")) text += fmt::format("  It loads {}.\n", archive);
        if (!forecast.at("obstacles").empty()) text += "What stands in its way:\n";
        for (const std::string obstacle : forecast.at("obstacles")) text += "  " + printable(obstacle, 1000) + "\n";
    }
    return text;
}

/// After the plan is printed, since that is what shows the reason.
void require_workable(const Request& request, const std::vector<Forecast>& forecasts, bool cluster_exists) {
    std::vector<Check> checks = check_abilities(request);
    for (const auto& check : checks) {
        if (check.verdict == Check::Verdict::warning) warn(check.detail);
    }
    // Its owner may have given it labels and images.
    for (const auto& forecast : cluster_exists ? std::vector<Forecast>() : forecasts) {
        for (const auto& obstacle : forecast.obstacles) {
            if (obstacle.is_certain) checks.push_back({forecast.title, Check::Verdict::error, obstacle.text});
        }
    }
    require_passed(checks);
}

void print_plan(const Invocation& call, const Request& request, const Json& forecasts) {
    const bool contents = call.arguments.flag("files");
    const GuestSpec guest = shown_guest(request.plan, contents);
    const std::string& name = call.location.name;
    for (const auto& warning : request.plan.warnings) warn(warning);
    for (const auto& remark : request.plan.notes) note(remark);
    for (const auto& damage : request.images.damages()) warn(damage);
    const auto facts = request.images.cached_facts();
    if (facts) check_plan_against(request.plan, *facts);
    if (!facts && call.settings.is_set("K8S_FEATURE_GATES"))
        note("Feature gates are checked once the node image is built.");

    const Json image_variables = facts ? facts->variables : Json::object();
    if (!call.wants_json()) {
        print(redact(plan_text(request.plan, name)) + forecasts_text(forecasts));
        for (int node = 1; node <= guest.nodes; ++node)
            print_files(guest, node, NodeFiles(guest, node, image_variables).by_path, name, contents);
        return;
    }
    const auto node_report = [&](int node) {
        return Json{{"name", node_name(node)},
                    {"address", node_address(node, cluster_families(guest.single_stack).front())},
                    {"cpus", guest.machine_of(node).cpus},
                    {"memoryBytes", guest.machine_of(node).memory},
                    {"provider", guest.provider_of(node).name},
                    {"gates", guest.role(node).gates},
                    {"files", NodeFiles(guest, node, image_variables).by_path},
                    {"qemuArguments", qemu_words(guest, node, name)}};
    };
    print_with_nodes({{"name", name},
                      {"provider", guest.provider.name},
                      {"kubernetes", guest.provider.kubernetes},
                      {"accel", name_of(guest.machine.accel)},
                      {"cpus", guest.machine.cpus},
                      {"memoryBytes", guest.machine.memory},
                      {"nvmeBytes", nvme_sizes(guest)},
                      {"deviceApi", name_of(guest.device_api)},
                      {"nodeRuntime", guest.runtime},
                      {"qemuDevices", required_devices(guest)},
                      {"addons", addon_names_in(request.plan)},
                      {"installs", forecasts},
                      {"imageCached", facts.has_value()},
                      {"binarySource", facts ? facts->source : name_of(request.images.source())},
                      {"settings", redact_texts(call.settings.values())}},
                     guest.nodes, node_report);
}

int plan(Invocation& call) {
    const Request request = make_request(call.settings, call.folders);
    const auto forecasts = all_forecasts(request, supplier_for(request));
    print_plan(call, request, forecasts_json(forecasts));
    require_workable(request, forecasts, fs::exists(call.location.paths.record()));
    return 0;
}

int doctor(Invocation& call) {
    const Request request = make_request(call.settings, call.folders);
    for (const auto& warning : request.plan.warnings) warn(warning);
    Json checks = Json::array();
    std::string text;
    bool all_passed = true;
    std::vector<Check> all = check_host(request, call.location.paths);
    for (const auto& damage : request.images.damages()) all.push_back({"node image", Check::Verdict::error, damage});
    for (const auto& check : all) {
        const bool passed = check.verdict != Check::Verdict::error;
        const char* mark = check.verdict == Check::Verdict::ok ? "[ OK ]" : passed ? "[WARN]" : "[ERR ]";
        checks.push_back({{"name", check.name}, {"ok", passed}, {"detail", check.detail}});
        text += fmt::format("{} {}: {}\n", mark, check.name, check.detail);
        all_passed = all_passed && passed;
    }
    call.report({{"ok", all_passed}, {"checks", checks}}, text);
    return all_passed ? 0 : 1;
}

int providers(Invocation& call) {
    Json list = Json::array();
    std::vector<Strings> rows{{"PROVIDER", "KUBERNETES", "DRA API", "DRA GATE", "STATE", "END OF LIFE", "WHAT RAN"}};
    const std::string today = time_text(unix_time()).substr(0, 10);
    for (const auto& provider : all_providers(call.settings)) {
        list.push_back({{"name", provider.name},
                        {"kubernetes", provider.kubernetes},
                        {"draApi", name_of(provider.dra_api)},
                        {"draOnByDefault", provider.dra_default},
                        {"draLocked", provider.dra_locked},
                        {"verified", provider.is_verified()},
                        {"ran", provider.what_ran()},
                        {"endOfLife", provider.end_of_life}});
        const bool has_ended = !provider.end_of_life.empty() && provider.end_of_life < today;
        rows.push_back({provider.name, provider.kubernetes, name_of(provider.dra_api),
                        provider.dra_locked    ? "locked on"
                        : provider.dra_default ? "on by default"
                                               : "off by default",
                        provider.is_verified() ? "verified" : "unverified",
                        provider.end_of_life + (has_ended ? " (past)" : ""), printable(provider.what_ran())});
    }
    call.report(list, table_text(rows));
    return 0;
}

int examples(Invocation& call) {
    GuestSpec guest{.provider = chosen_provider(call.settings),
                    .device_api = *named<DeviceApi>(call.settings.text("KUBEVIRTCI_DEVICE_MODE"))};
    const std::string name = call.operand(0);
    if (fs::exists(call.location.paths.record())) {
        guest = call.cluster().spec;
    } else if (!name.empty() && name != "vm") {
        guest = make_request(call.settings, call.folders).plan.guest;
    }
    const Example example = name.empty() ? Example{.objects = example_manifests(guest.provider, guest.device_api)}
                                         : named_example(guest, name);
    for (const auto& lack : example.lacks) warn("The cluster lacks " + lack);
    call.report({{"apiVersion", "v1"}, {"kind", "List"}, {"items", example.objects}},
                (example.about.empty() ? "" : "# " + example.about + "\n") + to_yaml_documents(example.objects));
    return 0;
}

}  // namespace

Subcommands planning_commands() {
    return {{"plan",
             "",
             "Show what `up` would make.",
             plan,
             {{"files", "", "Show the files' contents, those of your own included."}, output_option},
             Scope::plan},
            {"doctor", "", "Check that this host can run it.", doctor, {output_option}, Scope::plan},
            {"providers", "", "List the Kubernetes versions.", providers, {output_option}},
            {"examples",
             "[NAME]",
             "Print a claim and pods, or the example NAME, such as gpu, nic, vgpu or vm.",
             examples,
             {output_option},
             Scope::everything}};
}

}  // namespace kci
