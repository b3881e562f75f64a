#include "inspect/device_cel.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>

namespace kci {
namespace {

/// JSON's strings are CEL's too.
std::string cel_string(const std::string& text) { return Json(text).dump(); }

/// The values of a map literal must have one type.
std::string map_literal(const std::map<std::string, std::string>& members) {
    Strings pairs;
    for (const auto& [key, value] : members) pairs.push_back(fmt::format("{}: dyn({})", cel_string(key), value));
    return "{" + join(pairs, ", ") + "}";
}

std::string amount_of(const Json& capacity) {
    return capacity.is_object() ? text_at(capacity, "/value") : scalar_text(capacity);
}

std::string attribute_literal(const Json& value) {
    return value.contains("version") ? "semver(" + value.front().dump() + ")" : value.front().dump();
}

std::string by_domain(const OfferedDevice& device, const std::string& part, const Strings& selectors) {
    std::map<std::string, std::map<std::string, std::string>> domains;
    const std::string text = join(selectors, "\n");
    static const std::regex domain(R"(["']([a-z0-9.-]{1,253})["'])");
    for (std::sregex_iterator match(text.begin(), text.end(), domain), end; match != end; ++match) domains[(*match)[1]];
    for (const auto& item : dig(device.details, "/" + part).items()) {
        const auto slash = item.key().find('/');
        const std::string name = item.key().substr(slash + 1);
        // Before 1.33 a policy knows no semver, so a version is written only if it is asked for.
        if (item.value().empty() || (item.value().contains("version") && !contains(text, name))) continue;
        domains[slash == text.npos ? device.id.driver : item.key().substr(0, slash)][name] =
            part == "capacity" ? "quantity(" + cel_string(amount_of(item.value())) + ")"
                               : attribute_literal(item.value());
    }
    std::map<std::string, std::string> literals;
    for (const auto& [name, members] : domains) literals[name] = map_literal(members);
    return map_literal(literals);
}

/// The places of the commas between a call's arguments, and of its closing bracket.
std::vector<std::size_t> argument_ends(const std::string& text, std::size_t start) {
    std::vector<std::size_t> ends;
    char quote = 0;
    for (std::size_t at = start, depth = 1; at < text.size() && depth > 0; ++at) {
        const std::string c(1, text[at]);
        if (quote != 0) {
            if (c == "\\") ++at;
            if (c[0] == quote) quote = 0;
            continue;
        }
        if (contains("\"'", c)) quote = c[0];
        if (contains("([{", c)) ++depth;
        if (contains(")]}", c)) --depth;
        if (depth == 0 || (depth == 1 && c == ",")) ends.push_back(at);
    }
    return ends;
}

}  // namespace

std::string device_as_cel(const OfferedDevice& device, const Strings& selectors) {
    return map_literal(
        {{"driver", cel_string(device.id.driver)},
         {"allowMultipleAllocations", dig(device.details, "/allowMultipleAllocations") == true ? "true" : "false"},
         {"attributes", by_domain(device, "attributes", selectors)},
         {"capacity", by_domain(device, "capacity", selectors)}});
}

std::string without_bindings(std::string selector) {
    const std::string call = "cel.bind(";
    for (std::size_t at = 0; (at = selector.rfind(call)) != selector.npos;) {
        const std::size_t start = at + call.size();
        const auto ends = argument_ends(selector, start);
        if (ends.size() != 3) break;
        const auto between = [&](std::size_t from, std::size_t to) { return selector.substr(from, to - from); };
        selector.replace(at, ends[2] + 1 - at,
                         fmt::format("[{}].map({},{})[0]", between(ends[0] + 1, ends[1]), between(start, ends[0]),
                                     between(ends[1] + 1, ends[2])));
    }
    return selector;
}

Strings values_named_in(const std::string& selector, const OfferedDevice& device) {
    Strings values;
    if (contains(selector, "device.driver")) values.push_back("driver=" + device.id.driver);
    for (const std::string part : {"attributes", "capacity"}) {
        for (const auto& item : dig(device.details, "/" + part).items()) {
            const std::string name = item.key().substr(item.key().find('/') + 1);
            if (item.value().empty() || !contains(selector, part) ||
                !std::regex_search(selector, std::regex(R"([."'])" + name + R"(\b(?![./-][a-z.-]*["']))")))
                continue;
            values.push_back(name + "=" +
                             (part == "capacity" ? amount_of(item.value()) : scalar_text(item.value().front())));
        }
    }
    return values;
}

}  // namespace kci
