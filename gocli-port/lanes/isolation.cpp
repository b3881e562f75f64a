#include "lanes/isolation.hpp"

#include "base/error.hpp"

namespace kci {

bool is_set_by_runner(std::string_view variable) {
    return includes(Strings{"KUBEVIRTCI_PREFIX", "KUBEVIRTCI_CONFIG_PATH", "KUBEVIRTCI_BINARY", "GLOBAL_KUBECONFIG",
                            "KUBECONFIG", "ARTIFACTS", "KCI_LANE"},
                    variable);
}

Strings withheld_variables(const Environment& caller) {
    // These shape a cluster, but it is the host's network that decides them.
    static const Strings of_the_host{"KUBEVIRTCI_OFFLINE", "KUBEVIRTCI_PROXY", "KUBEVIRTCI_BINARY_SOURCE"};
    Strings withheld;
    for (const auto& setting : setting_table()) {
        const std::string name(setting.variable);
        const bool shapes_cluster =
            setting.role == Role::cluster || (setting.role == Role::refused && !setting.of_consumer) ||
            name.ends_with("_NFS_DIR") || name == "KUBEVIRT_PROVIDER" || name == "KUBEVIRT_PROVIDER_EXTRA_ARGS";
        if (caller.contains(name) && (shapes_cluster || is_set_by_runner(name)) && !includes(of_the_host, name))
            withheld.push_back(name);
    }
    return withheld;
}

Settings lane_settings(const Lane& lane, Environment caller) {
    for (const auto& name : withheld_variables(caller)) caller.erase(name);
    for (const auto& [name, value] : lane.settings) caller[name] = value;
    Settings settings(caller, {}, Scope::everything);
    if (settings.is_set("KUBEVIRTCI_PREFIX") || settings.text("KUBEVIRT_PROVIDER") != lane.provider()) {
        refuse("KUBEVIRT_PROVIDER_EXTRA_ARGS names another cluster. Remove --prefix and --provider from it.");
    }
    return settings;
}

void in_lane(const Lane& lane, const std::function<void()>& work) {
    try {
        work();
    } catch (const UsageError& error) {
        refuse("{}: lane {}: {}", lane.where, lane.name, error.what());
    }
}

}  // namespace kci
