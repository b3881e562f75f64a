#include <set>

#include "base/shell.hpp"
#include "documents/objects.hpp"
#include "fuzz.hpp"
#include "lanes/lane_file.hpp"
#include "model/gate_table.hpp"
#include "model/image_name.hpp"
#include "plan/dropin_text.hpp"
#include "plan/kubelet_rules.hpp"
#include "plan/topology.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

/// For what kci wrote itself, which it may not even refuse.
void must_hold(const std::function<bool()>& property) {
    try {
        if (property()) return;
    } catch (const UsageError& error) {
        throw std::logic_error(error.what());
    }
    throw std::logic_error("a property does not hold");
}

void check_shell_words(const std::string& input) {
    const Strings words = shell_split(input, "input");
    must_hold([&] { return shell_split(shell_join(words), "quoted") == words; });
}

void check_settings(const std::string& input) {
    std::set<std::string> tried;
    for (const Setting& setting : setting_table()) {
        if (!tried.insert(accepted_values(setting)).second) continue;
        Json value;
        try {
            value = parse_value(setting, input, "input");
        } catch (const UsageError&) {
            continue;
        }
        // `a /.` comes to end in a space, which cannot be typed.
        if (includes(std::vector{ValueType::path, ValueType::name_or_path, ValueType::names_or_paths}, setting.type))
            continue;
        must_hold([&] { return parse_value(setting, value_text(setting, value), "printed") == value; });
    }
}

void check_dropins(const std::string& input) {
    Strings warnings;
    const Json variables{{"KUBEVIRTCI_DRA", true}, {"KUBEVIRT_SWAPPINESS", nullptr}, {"draApi", "v1"}};
    YamlBudget budget;
    std::ignore = fill_dropin_file(input, "input/boot.sh", variables, warnings, budget);
    const auto features = read_features({{"a/file.yaml", input}}, "input", variables, warnings);
    const MergedFeatures merged = merge_features(features, true);
    for (const auto& file : merged.role.files) {
        if (file.first.starts_with("/etc/kubernetes/"))
            must_hold([&] { return read_yaml(file.second, "written").size() == 1; });
    }
    check_kubelet_rules(merged, 2);
}

void check_lane_file(const std::string& input) {
    const Lanes lanes = parse_lanes(input, "input");
    must_hold([&] { return lanes.size() <= max_lanes && !select_lanes(lanes, {lanes.at(0).name}).empty(); });
}

void check_topology_file(const std::string& input) {
    const Topology topology = read_topology(input, "input");
    must_hold([&] { return !topology.nodes.empty() && std::ssize(topology.nodes) <= max_nodes; });
    for (const auto& node : topology.nodes) {
        must_hold([&] { return std::ssize(node.devices) <= max_devices; });
        for (const auto& device : node.devices)
            must_hold([&] { return device.place.numa < node.numa_nodes.value_or(1); });
    }
}

void check_manifests(const std::string& input) {
    for (const auto& object : read_manifests(input, "input"))
        must_hold(
            [&] { return !text_at(object, "/kind").empty() && Json::parse(object.dump()).size() == object.size(); });
}

void check_image_name(const std::string& input) {
    const auto name = ImageName::parse(input);
    if (!name) return;
    const auto again = ImageName::parse(name->in_full());
    must_hold([&] {
        return again && again->in_full() == name->in_full() && shell_split(name->in_full(), "name").size() == 1;
    });
}

void check_gate_metrics(const std::string& input) {
    for (const auto& gate : parse_gate_metrics(input))
        must_hold([&] { return !gate.first.empty() && !gate.second.stage.empty() && contains(input, gate.first); });
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
    static const std::string kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
    static const std::map<std::string, FuzzTarget> targets{
        {"shell_words", {check_shell_words, {R"(--a 'b c' "d\"e" f\ g)"}}},
        {"settings",
         {check_settings,
          {"true", "12", "1.5GiB", "1G,500M", "A=true,B=false", "0-1,4", "0000:65:00.0", "http://a:b@c:1/d"}}},
        {"dropins",
         {check_dropins,
          {kubelet + "maxPods: 50\ncpuManagerPolicy: static\nkubeReserved: &r {cpu: 100m}\nsystemReserved: "
                     "*r\nsyncFrequency: 1m\n",
           kubelet + "memoryManagerPolicy: Static\nreservedMemory: [{numaNode: 0, limits: {memory: "
                     "1Mi}}]\nevictionHard: {memory.available: 5%}\n",
           "when: {KUBEVIRTCI_DRA: true}\napiServer:\n  flags: {v: 4, a: '${draApi}'}\n  featureGates: {A: true}\n  "
           "mounts: [/a]\n"
           "  patch: {spec: {containers: [{name: a, args: [b]}]}}\nkubelet: {flags: {max-pods: 1}}\nnode: {modules: "
           "[a], sysctls: {a.b: 1}}\n"}}},
        {"lane_file",
         {check_lane_file,
          {"command: make\ntimeout: 1h30m\nenv: {A: b}\nlanes:\n- name: a\n  providers: [k8s-1.33, k8s-1.34]\n  "
           "settings: {KUBEVIRT_NUM_NODES: [1, 2]}\n"}}},
        {"topology",
         {check_topology_file,
          {"version: 1\nnodes:\n- numa: 2\n  devices:\n  - {kind: nvme, size: 1G, count: 2}\n  - {kind: nic, numa: 1, "
           "switch: a, vfs: 4}\n"
           "- {count: 2, cpus: 2, memory: 3G, devices: [{kind: gpu}]}\n"}}},
        {"manifests",
         {check_manifests,
          {"apiVersion: v1\nkind: RoleList\nitems:\n- metadata: {name: a, labels: {b: c}}\n---\nkind: List\n"}}},
        {"image_name", {check_image_name, {"app", "team/app:v1", "registry:5000/a/b:c@sha256:00ff"}}},
        {"gate_metrics", {check_gate_metrics, {"kubernetes_feature_enabled{name=\"A\",stage=\"BETA\"} 1\n"}}}};
    return targets;
}

}  // namespace kci
