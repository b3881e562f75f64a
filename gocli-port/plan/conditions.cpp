#include "plan/conditions.hpp"

#include "settings/values.hpp"

namespace kci {
namespace {

/// A condition is written as the setting is typed, so 4G and "true" mean what they mean there.
bool matches(const YamlDocument& document, const std::string& pointer, const std::string& name, const Json& actual) {
    const Json& wanted = dig(document.tree, pointer);
    if (wanted == "set") return !actual.is_null();
    if (wanted.is_null()) return actual.is_null();
    if (const Setting* setting = find_setting(name))
        return actual == parse_value(*setting, scalar_text(wanted), document.where(pointer) + ": " + name);
    return scalar_text(actual) == scalar_text(wanted);
}

}  // namespace

bool conditions_hold(const YamlDocument& document, const std::string& pointer, const Json& variables) {
    bool all = true;
    for (const auto& condition : dig(document.tree, pointer).items()) {
        const std::string& name = condition.key();
        const std::string at = (Json::json_pointer(pointer) / name).to_string();
        if (!variables.contains(name))
            refuse("{}: there is no setting {}.{}", document.where(at), printable(name),
                   suggestion(name, keys_of(variables)));
        all &= matches(document, at, name, variables.at(name));
    }
    return all;
}

}  // namespace kci
