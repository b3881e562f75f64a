#include "plan/kubelet_fields.hpp"

#include <cmath>

#include "base/error.hpp"
#include "documents/embedded.hpp"
#include "documents/go_values.hpp"
#include "documents/schema.hpp"
#include "plan/dropin_text.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

const Json& kubelet_schema() {
    static const Json schema = [] {
        Json whole = render_template("schemas/kubelet.yaml").front();
        const Json groups = render_template("kubelet-fields.yaml").front();
        for (const auto& group : groups.items()) {
            for (const std::string field : group.value())
                whole["properties"].emplace(field, whole["definitions"][group.key()]);
        }
        whole.erase("definitions");
        return whole;
    }();
    return schema;
}

bool is_readable_as(const std::string& type, const std::string& text) {
    if (type == "duration") return go_duration(text).has_value();
    if (type == "cpus") return text.empty() || parse_cpu_list(text).has_value();
    if (type == "threshold" && text.ends_with('%')) {
        const double percent = kubernetes_quantity(text.substr(0, text.size() - 1)).value_or(-1);
        return text.find_first_not_of(".0123456789") == text.size() - 1 && percent >= 0 && percent <= 100;
    }
    const double amount = kubernetes_quantity(text).value_or(-1);
    return type == "threshold" ? amount > 0 : amount >= 0;
}

/// What JSON Schema cannot do: texts that are parsed further, and unknown fields that may be newer than kci.
void check_below(const YamlDocument& document, const std::string& pointer, const Json& value, const Json& rule,
                 Strings& warnings) {
    if (rule.contains("parsedAs") && value.is_string() && !is_readable_as(rule["parsedAs"], value)) {
        refuse("{}: {} is {}. Give {}.", document.where(pointer), shown_pointer(pointer), printable(value.dump()),
               text_at(rule, "/description"));
    }
    // The validator drops the fraction before it divides.
    if (rule.contains("multipleOf") && value.is_number_float() && std::trunc(value.get<double>()) != value)
        refuse("{}: {} is {}. Give a whole number.", document.where(pointer), shown_pointer(pointer), value.dump());
    if (!value.is_structured() || !rule.is_object()) return;
    for (const auto& item : value.items()) {
        const std::string at = pointer_to(pointer, item.key());
        if (const Json& below = rule_for(rule, item.key()); !below.is_null()) {
            check_below(document, at, item.value(), below, warnings);
        } else if (rule.contains("properties") && warnings.size() < most_warnings) {
            if (const auto hint = suggestion(item.key(), keys_of(rule["properties"])); !hint.empty())
                refuse("{}: the kubelet has no field \"{}\".{}", document.where(at), shown_pointer(at), hint);
            warnings.push_back(fmt::format("{}: kci does not know the kubelet field \"{}\", and passes it on.",
                                           document.where(at), shown_pointer(at)));
        }
    }
}

}  // namespace

void check_kubelet_dropin(const YamlDocument& document, Strings& warnings) {
    if (text_at(document.tree, "/apiVersion") != "kubelet.config.k8s.io/v1beta1" ||
        text_at(document.tree, "/kind") != "KubeletConfiguration") {
        refuse(
            "{}: a kubelet drop-in needs the lines `apiVersion: kubelet.config.k8s.io/v1beta1` and `kind: "
            "KubeletConfiguration`.",
            document.where(text_at(document.tree, "/kind") == "KubeletConfiguration" ? "/apiVersion" : "/kind"));
    }
    require_schema(document, kubelet_schema());
    check_below(document, "", document.tree, kubelet_schema(), warnings);
}

std::string kubelet_flag_type(const std::string& flag) {
    std::string letters = flag;
    std::erase(letters, '-');
    if (flag == "v") return "int";
    for (const auto& field : kubelet_schema()["properties"].items()) {
        if (lower(field.key()) != letters) continue;
        if (field.value().contains("multipleOf")) return "int";
        if (text_at(field.value(), "/parsedAs") == "duration") return "duration";
        if (text_at(field.value(), "/type/0") == "boolean") return "bool";
    }
    return {};
}

}  // namespace kci
