#include "inspect/placement.hpp"

#include <fmt/format.h>

namespace kci {
namespace {

bool holds(const Json& requirement, const Json& value) {
    const std::string test = text_at(requirement, "/operator");
    const Json& values = dig(requirement, "/values");
    const bool listed = std::find(values.begin(), values.end(), value) != values.end();
    if (test == "In" || test == "NotIn") return listed == (test == "In");
    if (test == "Exists" || test == "DoesNotExist") return value.is_null() == (test == "DoesNotExist");
    const auto number = to_integer(scalar_text(value)), bound = to_integer(text_at(values, "/0"));
    return number && bound && (test == "Gt" ? *number > *bound : *number < *bound);
}

const Json& label(const Json& node, const std::string& key) { return dig(node, pointer_to("/metadata/labels", key)); }

bool covers(const Json& toleration, const Json& taint) {
    const auto agrees = [&](const std::string& field) { return text_at(toleration, field) == text_at(taint, field); };
    return (text_at(toleration, "/effect").empty() || agrees("/effect")) &&
           (text_at(toleration, "/key").empty() || agrees("/key")) &&
           (text_at(toleration, "/operator") == "Exists" || agrees("/value"));
}

bool selects(const Json& rule, const DeviceId& id) {
    const Json& selector = dig(rule, "/spec/deviceSelector");
    const auto agrees = [&](const char* field, const std::string& value) {
        return selector.value(field, value) == value;
    };
    return selector.is_object() && agrees("driver", id.driver) && agrees("pool", id.pool) && agrees("device", id.name);
}

}  // namespace

bool meets(const Json& node, const Json& selector) {
    const Json& terms = dig(selector, "/nodeSelectorTerms");
    return selector.is_null() || std::any_of(terms.begin(), terms.end(), [&](const Json& term) {
               const Json &of_labels = dig(term, "/matchExpressions"), &of_name = dig(term, "/matchFields");
               return std::all_of(of_labels.begin(), of_labels.end(),
                                  [&](const Json& rule) { return holds(rule, label(node, text_at(rule, "/key"))); }) &&
                      std::all_of(of_name.begin(), of_name.end(),
                                  [&](const Json& rule) { return holds(rule, dig(node, "/metadata/name")); });
           });
}

bool may_run_on(const Json& pod, const Json& node) {
    if (const Json& name = dig(pod, "/spec/nodeName"); !name.is_null()) return name == dig(node, "/metadata/name");
    for (const auto& wanted : dig(pod, "/spec/nodeSelector").items()) {
        if (label(node, wanted.key()) != wanted.value()) return false;
    }
    return meets(node, dig(pod, "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"));
}

bool reaches(const Json& node, const OfferedDevice& device) {
    return device.node.empty() ? meets(node, dig(device.details, "/nodeSelector"))
                               : device.node == text_at(node, "/metadata/name");
}

std::string untolerated_taint(const OfferedDevice& device, const Json& rules, const Json& tolerations) {
    Json taints = dig(device.details, "/taints");
    for (const auto& rule : rules) {
        if (selects(rule, device.id)) taints.push_back(dig(rule, "/spec/taint"));
    }
    for (const auto& taint : taints) {
        const auto is_covered = [&](const Json& toleration) { return covers(toleration, taint); };
        if (text_at(taint, "/effect") == "None" || std::any_of(tolerations.begin(), tolerations.end(), is_covered))
            continue;
        const std::string value = text_at(taint, "/value");
        return fmt::format("{}{}:{}", text_at(taint, "/key"), value.empty() ? "" : "=" + value,
                           text_at(taint, "/effect"));
    }
    return {};
}

}  // namespace kci
