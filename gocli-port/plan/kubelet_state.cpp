#include "plan/kubelet_state.hpp"

#include "plan/feature.hpp"

namespace kci {
namespace {

/// What a manager's state is made from.
struct Manager {
    std::string state_file;
    Strings fields, flags;
};

const std::vector<Manager> managers{
    {"cpu_manager_state",
     {"/cpuManagerPolicy", "/cpuManagerPolicyOptions/strict-cpu-reservation", "/reservedSystemCPUs",
      "/kubeReserved/cpu", "/systemReserved/cpu"},
     {"cpu-manager-policy", "cpu-manager-policy-options", "reserved-cpus", "kube-reserved", "system-reserved"}},
    {"memory_manager_state",
     {"/memoryManagerPolicy", "/reservedMemory"},
     {"memory-manager-policy", "reserved-memory"}}};

/// Of a flag that reserves several resources, only the CPUs count.
Strings parts_that_count(const std::string& flag, const std::string& value) {
    Strings parts = split(value, ',');
    if (flag.ends_with("-reserved"))
        std::erase_if(parts, [](const std::string& part) { return !part.starts_with("cpu="); });
    return parts;
}

Json settings_of(const Manager& manager, const NodeRole& role) {
    Json merged = Json::object(), settings = Json::object();
    for (const auto& [path, content] : role.files) {
        if (is_kubelet_dropin(path) && !content.empty()) merged.merge_patch(parse_yaml_list(content, path)[0]);
    }
    for (const auto& field : manager.fields) settings[field] = dig(merged, field);
    for (const auto& flag : manager.flags) {
        settings[flag] = parts_that_count(flag, role.kubelet_flags.contains(flag) ? role.kubelet_flags.at(flag) : "");
    }
    return settings;
}

}  // namespace

Strings outdated_kubelet_state(const NodeRole& before, const NodeRole& after) {
    Strings files;
    for (const auto& manager : managers) {
        if (settings_of(manager, before) != settings_of(manager, after)) files.push_back(manager.state_file);
    }
    return files;
}

}  // namespace kci
