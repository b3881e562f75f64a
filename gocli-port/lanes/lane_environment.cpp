#include "lanes/lane_environment.hpp"

#include <regex>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "lanes/isolation.hpp"
#include "plan/topology.hpp"
#include "request/driver_request.hpp"
#include "request/kernel_request.hpp"
#include "request/module_request.hpp"
#include "request/topology_request.hpp"
#include "settings/link_values.hpp"
#include "settings/values.hpp"
#include "store/shared_cache.hpp"

namespace kci {
namespace {

bool is_list_of_paths(const Setting& setting) {
    return setting.type == ValueType::names_or_paths || setting.type == ValueType::mounts;
}

/// Those of its values that are paths are absolute. The table's types see to that, but for a path without a slash.
Strings with_full_paths(const Setting& setting, const Settings& settings) {
    const std::string id = setting.id();
    if (!settings.is_set(setting)) return {};
    if (id.starts_with("KUBEVIRTCI_DRA_DRIVER")) {
        const DriverSource driver = asked_driver(settings);
        if (id == "KUBEVIRTCI_DRA_DRIVER") return {driver.path};
        if (id == "KUBEVIRTCI_DRA_DRIVER_VALUES") return driver.values;
        if (id == "KUBEVIRTCI_DRA_DRIVER_IMAGES") return driver.images;
    }
    if (id == "KUBEVIRTCI_MODULES") return module_folders(settings);
    if (is_list_of_paths(setting)) return settings[setting];
    const std::string value = scalar_text(settings[setting]);
    if (id == "KUBEVIRTCI_TOPOLOGY" && !includes(preset_names(), value)) return {fs::absolute(value)};
    if (id == "KUBEVIRTCI_CACHE_FROM") return {SharedCache(value, id, {}).title()};
    return setting.type == ValueType::path || setting.type == ValueType::name_or_path ? Strings{value} : Strings();
}

Environment setting_variables(const Lane& lane, const Environment& caller) {
    const Settings settings = lane_settings(lane, caller);
    Environment variables = lane.settings;
    for (const auto& setting : setting_table()) {
        const Strings values = with_full_paths(setting, settings);
        if (std::none_of(values.begin(), values.end(), [](const auto& value) { return value.starts_with('/'); }))
            continue;
        const bool is_list = is_list_of_paths(setting) || setting.id().ends_with("_IMAGES");
        const std::string text = is_list ? join_list(values) : values.front();
        if (!setting.variable.empty()) variables[setting.id()] = text;
        // A flag wins over the variable, and the later of two flags wins.
        if (settings.quote(setting).starts_with("--"))
            variables["KUBEVIRT_PROVIDER_EXTRA_ARGS"] += " " + shell_quote("--" + setting.long_flag() + "=" + text);
    }
    return variables;
}

/// Only PATH, or a value that names its own variable, is written as for a shell. Any other is text.
bool is_extension(const std::string& name, const std::string& value) {
    return name == "PATH" ||
           (contains(value, "$") && std::regex_search(value, std::regex(R"(\$\{?)" + name + R"(\b)")));
}

std::string expanded(const std::string& name, const std::string& value, const Environment& known) {
    static const std::regex reference(R"(\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})|\$|`)");
    std::string text, rest = value;
    for (std::smatch found; std::regex_search(rest, found, reference); rest = found.suffix().str()) {
        const std::string other = found.str(1) + found.str(2);
        if (other != name && !known.contains(other)) {
            refuse("{}=\"{}\" under `env` {}. Use $NAME of a variable that is set, or export it in the command.", name,
                   printable(value), other.empty() ? "needs a shell" : "names " + other + ", which is not set");
        }
        text += found.prefix().str() + (known.contains(other) ? known.at(other) : "");
    }
    return text + rest;
}

std::string with_full_folders(const std::string& path, const Environment& known) {
    Strings folders = split(path, ':');
    for (auto& folder : folders) {
        if (folder.starts_with("~/") && known.contains("HOME")) folder.replace(0, 1, known.at("HOME"));
        folder = fs::absolute(folder).lexically_normal();
    }
    return folders.empty() ? "/usr/bin:/bin" : join(folders, ":");
}

}  // namespace

Strings paths_in_settings(const Lane& lane) {
    const Settings settings = lane_settings(lane, {});
    Strings paths;
    for (const auto& setting : setting_table()) {
        for (const auto& value : with_full_paths(setting, settings)) {
            if (value.starts_with('/'))
                paths.push_back(setting.type == ValueType::mounts ? split_mount(value).host : value);
        }
    }
    append(paths, chosen_topology(settings).model_files);
    if (const fs::path headers = headers_beside(settings.text("KUBEVIRTCI_KERNEL")); fs::is_regular_file(headers))
        paths.push_back(headers);
    return paths;
}

Environment lane_environment(const Lane& lane, const Environment& caller, const Environment& of_runner) {
    Environment environment = of_runner;
    environment.merge(setting_variables(lane, caller));
    Environment known = environment;
    known.insert(caller.begin(), caller.end());
    for (const auto& [name, value] : lane.variables) {
        if (!is_extension(name, value)) known[name] = environment[name] = value;
    }
    for (const auto& [name, value] : lane.variables) {
        if (is_extension(name, value)) environment[name] = expanded(name, value, known);
    }
    environment.emplace("PATH", known["PATH"]);
    environment["PATH"] = with_full_folders(environment["PATH"], known);
    return environment;
}

}  // namespace kci
