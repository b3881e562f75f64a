#include "plan/feature_check.hpp"

#include "base/error.hpp"
#include "documents/schema.hpp"
#include "model/flags.hpp"
#include "plan/feature.hpp"
#include "plan/kubelet_fields.hpp"
#include "settings/key.hpp"

namespace kci {
namespace {

void check_flags(const YamlDocument& document, const std::string& section) {
    const std::string at = "/" + section;
    for (const auto& flag : keys_of(dig(document.tree, at + "/flags"))) {
        const std::string where = document.where(pointer_to(at + "/flags", flag));
        if (dig(document.tree, pointer_to(at + "/flags", flag)).is_number_float()) {
            refuse("{}: put the value of {} in quotes. Without them, 1.30 is the number 1.3.", where, printable(flag));
        }
        if (flag.empty() || flag.find_first_of("= ") != flag.npos)
            refuse("{}: \"{}\" is not the name of a flag. Write `name: value`.", where, printable(flag));
        if (flag.starts_with('-')) refuse("{}: write the flag {} without its leading dashes.", where, printable(flag));
        if (section != "etcd" && (flag == "feature-gates" || flag == "runtime-config")) {
            refuse("{}: {} is merged from all features. Use the key featureGates or runtimeConfig.", where, flag);
        }
        if (section == "kubelet" && includes(Strings{"config", "config-dir", "node-ip"}, flag))
            refuse("{}: kci sets --{} itself. Remove it.", where, flag);
        if (const Json& value = dig(document.tree, pointer_to(at + "/flags", flag));
            section == "kubelet" && !value.is_null())
            require_flag_value({"kubelet", flag, scalar_text(value), where}, kubelet_flag_type(flag));
    }
}

/// A setting's value is checked as it is parsed, but a mistyped fact would turn the feature off in silence.
void check_fact(const YamlDocument& document, const std::string& name, const Json& actual, Strings& warnings) {
    static const std::map<std::string, Strings> choices{{"accel", {"kvm", "tcg"}},
                                                        {"draApi", {"v1alpha2", "v1alpha3", "v1beta1", "v1"}},
                                                        {"podSecurityLevel", {"privileged", "restricted"}}};
    if (!actual.is_boolean() && !choices.contains(name)) return;
    const Strings possible = actual.is_boolean() ? Strings{"true", "false"} : choices.at(name);
    const std::string wanted = text_at(document.tree, pointer_to("/when", name));
    if (wanted == "set" || includes(possible, wanted)) return;
    warnings.push_back(fmt::format("{}: {} is never \"{}\", so the feature never applies. Give one of {}.",
                                   document.where(pointer_to("/when", name)), name, printable(wanted),
                                   join(possible, ", ")));
}

}  // namespace

void check_feature_settings(const YamlDocument& document, const Json& variables, Strings& warnings) {
    static const Json schema = render_template("schemas/feature.yaml").front();
    require_schema(document, schema);
    for (const auto& name : keys_of(dig(document.tree, "/when"))) {
        if (!variables.contains(name))
            refuse("{}: there is no setting {}.{}", document.where(pointer_to("/when", name)), printable(name),
                   suggestion(name, keys_of(variables)));
        if (find_setting(name) == nullptr) check_fact(document, name, variables[name], warnings);
    }
    for (const auto& entry : component_sections) check_flags(document, entry.second);
}

}  // namespace kci
