#include "plan/labels.hpp"

#include <re2/re2.h>

#include "base/error.hpp"
#include "contract/hardware.hpp"

namespace kci {
namespace {

/// Whether `name` fits `pattern`, after any domain of up to `longest` letters and its slash.
bool is_qualified(const std::string& name, const std::string& pattern, std::size_t longest) {
    const std::string part = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
    std::string domain;
    return RE2::FullMatch(name, fmt::format(R"((?:({0}(?:\.{0})*)/)?{1})", part, pattern), &domain) &&
           domain.size() <= longest;
}

std::string read_label(const YamlDocument& document, const std::string& at, const std::string& name) {
    const std::string word = R"([A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?)";
    std::string value = text_at(document.tree, at);
    if (!is_qualified(name, word, 253) || dig(document.tree, at).is_structured() ||
        !RE2::FullMatch(value, "(?:" + word + ")?")) {
        refuse(
            "{}: {}: \"{}\" is not a label. Give a name such as example.com/tier and a value such as fast, each "
            "up to 63 letters, digits and ._- that begin and end with a letter or digit.",
            document.where(at), printable(name), printable(value));
    }
    if (includes(Strings{"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch"}, name))
        refuse("{}: the kubelet sets {} itself. Remove it.", document.where(at), name);
    return value;
}

Json read_attribute(const YamlDocument& document, const std::string& at, const std::string& name) {
    constexpr std::size_t longest_text = 64;
    if (!is_qualified(name, R"([A-Za-z_]\w{0,31})", 63)) {
        refuse(
            "{}: \"{}\" is not the name of an attribute. Give one such as tier or example.com/tier, with up to 32 "
            "letters, digits and underscores after any domain.",
            document.where(at), printable(name));
    }
    if (includes(own_attributes, name) || name.starts_with(standard_attribute_domain) ||
        name.starts_with(driver_name + "/"))
        refuse("{}: the name {} belongs to kci's driver. Choose another.", document.where(at), name);
    const Json& value = dig(document.tree, at);
    if (value.is_boolean()) return {{"bool", value}};
    if (value.is_number_integer()) return {{"int", value}};
    if (value.is_string() && scalar_text(value).size() <= longest_text) return {{"string", value}};
    refuse("{}: the attribute {} is {}. Give a whole number, true, false, or up to {} bytes of text in quotes.",
           document.where(at), name, printable(value.dump()), longest_text);
}

}  // namespace

Labels read_labels(const YamlDocument& document, const std::string& pointer) {
    Labels labels;
    for (const auto& name : keys_of(dig(document.tree, pointer)))
        labels[name] = read_label(document, pointer_to(pointer, name), name);
    return labels;
}

Json read_attributes(const YamlDocument& document, const std::string& pointer) {
    Json attributes;
    for (const auto& name : keys_of(dig(document.tree, pointer)))
        attributes[name] = read_attribute(document, pointer_to(pointer, name), name);
    return attributes;
}

}  // namespace kci
