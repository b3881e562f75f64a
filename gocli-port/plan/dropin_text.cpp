#include "plan/dropin_text.hpp"

#include "documents/placeholders.hpp"
#include "documents/scalars.hpp"
#include "documents/shell_script.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

/// Kubelet fields and patches are read as Kubernetes reads them, but not below the keys that take only text.
Json dropin_scalar(const std::string& text, const std::string& pointer) {
    static const Strings text_keys = split(
        "when flags node name value command args labels annotations resources providerID containerLogMaxSize "
        "evictionHard evictionSoft evictionMinimumReclaim systemReserved kubeReserved qosReserved "
        "defaultPodSysctls staticPodURLHeader cpuManagerPolicyOptions topologyManagerPolicyOptions",
        ' ');
    const Json cautious = cautious_scalar(text), typed = kubernetes_scalar(text);
    if (cautious == typed || cautious.is_number_float()) return cautious;
    const Strings keys = split(pointer, '/');
    const bool for_text =
        std::find_first_of(keys.begin(), keys.end(), text_keys.begin(), text_keys.end()) != keys.end();
    return for_text ? cautious : typed;
}

/// A name that only looks right would be passed on to a component, which would ignore it or fail to start.
void require_visible_keys(const YamlDocument& document) {
    for (const auto& [pointer, line] : document.lines) {
        const std::string key = pointer.empty() ? "" : Json::json_pointer(pointer.substr(pointer.rfind('/'))).back();
        const std::string shown = printable(key);
        if (contains(shown, "\\") && shown != key)
            refuse("{}:{}: the key \"{}\" holds an invisible character. Type the line again, with plain spaces.",
                   document.origin, line, shown);
    }
}

/// A list or a set of switches reads as the user would type it. A single size stays a number of bytes.
std::string placeholder_text(const std::string& name, const Json& variables) {
    const Json& value = variables.at(name);
    return value.is_structured() ? value_text(setting_named(name), value) : scalar_text(value);
}

std::string nearest_variable(const std::string& name, const Json& variables) {
    return suggestion(name, keys_of(variables));
}

void warn_if_misspelt(const Placeholder& found, const std::string& where, const Json& variables, Strings& warnings) {
    if (warnings.size() >= most_warnings || found.escaped ||
        !(found.name.starts_with("KUB") || found.name.starts_with("K8S")))
        return;
    if (const auto hint = nearest_variable(found.name, variables); !hint.empty())
        warnings.push_back(
            fmt::format("{}: {} is not a setting, so it stays as it is.{}", where, printable(found.spelling()), hint));
}

bool is_shell_script(const std::string& text, const std::string& origin) {
    if (!text.starts_with("#!")) return origin.ends_with(".sh");
    const Strings words = split(text.substr(0, text.find('\n')), ' ');
    return std::any_of(words.begin(), words.end(), [](const std::string& word) { return word.ends_with("sh"); });
}

}  // namespace

YamlDocument read_dropin_yaml(std::string_view text, const std::string& origin, YamlBudget* budget) {
    YamlDocument document = read_one_yaml(text, origin, dropin_scalar, budget);
    require_visible_keys(document);
    return document;
}

Json fill_dropin_yaml(const YamlDocument& document, const Json& variables, Strings& warnings, YamlBudget& budget) {
    return fill_tree(document.tree, variables, [&](const std::string& text, const std::string& pointer) {
        const bool in_command =
            contains(pointer, "/patch/") && (contains(pointer, "/command/") || contains(pointer, "/args/"));
        return replace_placeholders(text, [&](const Placeholder& found) -> std::optional<std::string> {
            if (variables.contains(found.name)) {
                std::string value = found.escaped ? found.spelling() : placeholder_text(found.name, variables);
                budget.count_added(std::ssize(value), [&] { return document.where(pointer); });
                return value;
            }
            if (found.escaped && !in_command) return found.spelling();
            if (!in_command) {
                refuse("{0}: {1} is not a setting.{2} For the text itself, write ${1}.", document.where(pointer),
                       printable(found.spelling()), nearest_variable(found.name, variables));
            }
            warn_if_misspelt(found, document.where(pointer), variables, warnings);
            return std::nullopt;
        });
    });
}

std::string fill_dropin_file(const std::string& text, const std::string& origin, const Json& variables,
                             Strings& warnings, YamlBudget& budget) {
    if (!contains(text, "${")) return text;
    std::size_t line = 1, counted = 0;
    const auto script = is_shell_script(text, origin) ? std::optional(ShellScript(text)) : std::nullopt;
    return replace_placeholders(text, [&](const Placeholder& found) -> std::optional<std::string> {
        const bool known = variables.contains(found.name);
        if (found.escaped) return known ? std::optional(found.spelling()) : std::nullopt;
        if (!known && warnings.size() >= most_warnings) return std::nullopt;
        if (script && script->owns(found.name, found.offset)) return std::nullopt;
        line += std::count(text.data() + counted, text.data() + found.offset, '\n');
        counted = found.offset;
        if (!known) {
            warn_if_misspelt(found, fmt::format("{}:{}", origin, line), variables, warnings);
            return std::nullopt;
        }
        const std::string value = placeholder_text(found.name, variables);
        auto data = script ? script->as_data(value, found.offset) : value;
        if (!data) {
            refuse(
                "{}:{}: {} is \"{}\", which the shell could run as code here. Keep the value on one line, and assign "
                "it "
                "to a variable first.",
                origin, line, found.spelling(), printable(value));
        }
        budget.count_added(std::ssize(*data), [&] { return fmt::format("{}:{}", origin, line); });
        return data;
    });
}

}  // namespace kci
