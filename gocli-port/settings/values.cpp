#include "settings/values.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/shell.hpp"
#include "settings/link_values.hpp"
#include "settings/shown_values.hpp"

namespace kci {
namespace {

constexpr std::size_t longest_value = 4096;
constexpr std::size_t longest_name = 63;

/// The value, or null if the text is not one.
using Parsed = Json;

bool made_of(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](unsigned char c) {
        return std::isalnum(c) || punctuation.find(static_cast<char>(c)) != punctuation.npos;
    });
}

Parsed within_range(const Setting& setting, std::optional<std::uint64_t> value) {
    return value && *value >= setting.least && *value <= setting.most ? Json(*value) : Json();
}

Parsed parse_integer(const Setting& setting, const std::string& text) {
    const auto value = to_integer(text.starts_with('+') ? text.substr(1) : text);
    return value && *value >= 0 ? within_range(setting, *value) : Json();
}

Parsed parse_whole_size(const Setting& setting, const std::string& text) {
    const auto bytes = parse_size(text, setting.type == ValueType::memory ? MiB : 0);
    const std::uint64_t grain = setting.type == ValueType::memory ? MiB : 512;
    return bytes && *bytes % grain == 0 ? within_range(setting, bytes) : Json();
}

Parsed parse_sizes(const Setting& setting, const std::string& text) {
    Json sizes = Json::array();
    for (const auto& piece : split(text, ',')) sizes.push_back(parse_whole_size(setting, piece));
    return std::find(sizes.begin(), sizes.end(), nullptr) == sizes.end() ? sizes : Json();
}

Parsed parse_ports(const Setting& setting, const std::string& text) {
    std::set<Json> ports;
    for (const auto& piece : split(text, ',')) ports.insert(parse_integer(setting, piece));
    return ports.contains(Json()) ? Json() : Json(ports);
}

Parsed parse_choice(const Setting& setting, const std::string& text) {
    for (const auto& choice : split(setting.choices, '|')) {
        if (lower(choice) == lower(text)) return choice;
    }
    return {};
}

Parsed parse_switches(const std::string& text) {
    Json switches = Json::object();
    for (const auto& piece : split(text, ',')) {
        const auto equals = piece.find('=');
        if (equals == piece.npos) return {};
        const std::string name = trim(piece.substr(0, equals));
        const auto on = parse_boolean(piece.substr(equals + 1));
        if (!on || !made_of(name, "./-") || switches.value(name, *on) != *on) return {};
        switches[name] = *on;
    }
    return switches;
}

Parsed parse_pci_address(const std::string& text) {
    const std::string address = lower(text.size() == 7 ? "0000:" + text : text);
    std::string shape = address;
    std::replace_if(
        shape.begin(), shape.end(), [](unsigned char c) { return std::isxdigit(c); }, '0');
    return shape == "0000:00:00.0" && address.back() <= '7' ? Json(address) : Json();
}

Parsed parse_url(std::string text) {
    while (text.ends_with('/')) text.pop_back();
    return (text.starts_with("http://") || text.starts_with("https://")) && made_of(text, "-._~:/@[]+%") ? Json(text)
                                                                                                         : Json();
}

Parsed parse_path(const std::string& text) {
    const char* home = std::getenv("HOME");
    const fs::path path = fs::absolute((text + "/").starts_with("~/") && home != nullptr ? home + text.substr(1) : text)
                              .lexically_normal();
    return (path.has_filename() ? path : path.parent_path()).string();
}

Parsed parse_name_or_path(const std::string& text) {
    if (text.find_first_of("\r\n") != text.npos) return {};
    return contains(text, "/") && !text.starts_with("oci://") ? parse_path(text) : Json(text);
}

Parsed parse_names_or_paths(const std::string& text) {
    Json names = Json::array();
    for (const auto& piece : split_list(text)) names.push_back(parse_name_or_path(piece));
    return std::find(names.begin(), names.end(), nullptr) == names.end() ? names : Json();
}

Parsed parse_typed(const Setting& setting, const std::string& text, std::string_view origin) {
    // One trailing comma is a slip; elsewhere it may be meant.
    const std::string scalar = trim(text.ends_with(',') ? text.substr(0, text.size() - 1) : text);
    switch (setting.type) {
        case ValueType::boolean:
            return parse_boolean(scalar) ? Json(*parse_boolean(scalar)) : Json();
        case ValueType::integer:
            return parse_integer(setting, scalar);
        case ValueType::memory:
        case ValueType::size:
            return parse_whole_size(setting, scalar);
        case ValueType::sizes:
            return parse_sizes(setting, text);
        case ValueType::choice:
            return parse_choice(setting, scalar);
        case ValueType::name:
            return is_safe_name(scalar) ? Json(scalar) : Json();
        case ValueType::ports:
            return parse_ports(setting, text);
        case ValueType::port_mappings:
            return parse_port_mappings(text);
        case ValueType::mounts:
            return parse_mounts(text);
        case ValueType::text:
        case ValueType::assignments:
            return text.find_first_of("\r\n") != text.npos ? Json() : Json(text);
        case ValueType::words:
            return shell_split(text, origin);
        case ValueType::switches:
            return parse_switches(text);
        case ValueType::path:
            return text.empty() ? Json() : parse_path(text);
        case ValueType::name_or_path:
            return parse_name_or_path(text);
        case ValueType::names_or_paths:
            return parse_names_or_paths(text);
        case ValueType::url:
            return parse_url(scalar);
        case ValueType::cpu_list:
            return parse_cpu_list(text) ? Json(join(split(text, ','), ",")) : Json();
        case ValueType::pci_address:
            return parse_pci_address(scalar);
    }
    return {};
}

}  // namespace

Strings split_list(const std::string& text) {
    const std::string stand_in(1, '\0');  // no variable or argument holds it
    Strings items = split(boost::replace_all_copy(text, "\\,", stand_in), ',');
    for (auto& item : items) boost::replace_all(item, stand_in, ",");
    return items;
}

std::string join_list(Strings items) {
    for (auto& item : items) boost::replace_all(item, ",", "\\,");
    return join(items, ",");
}

bool is_safe_name(std::string_view text) {
    return made_of(text, "._-") && text.size() <= longest_name && std::isalnum(static_cast<unsigned char>(text[0])) &&
           !text.ends_with(StagedDirectory::suffix);
}

std::optional<bool> parse_boolean(std::string_view text) {
    const std::string word = lower(trim(text));
    if (includes(Strings{"true", "1", "yes", "on"}, word)) return true;
    if (includes(Strings{"false", "0", "no", "off"}, word)) return false;
    return std::nullopt;
}

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t bare_unit) {
    const auto unit_start = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::string suffix = lower(trim(text.substr(unit_start)));
    std::uint64_t unit = suffix == "b" ? 1 : bare_unit;
    if (!suffix.empty() && suffix != "b") {
        const auto power = std::string_view("kmgt").find(suffix[0]);
        if (power == text.npos || !includes(Strings{"", "i", "b", "ib"}, suffix.substr(1))) return std::nullopt;
        unit = KiB << (10 * power);
    }
    std::string digits(text.substr(0, unit_start));
    std::uint64_t divisor = 1;
    if (const auto point = digits.find('.'); point != digits.npos) {
        digits.erase(point, 1);
        if (digits.size() - point > 6) return std::nullopt;
        for (auto place = point; place < digits.size(); ++place) divisor *= 10;
    }
    const auto number = to_integer(digits);
    std::uint64_t scaled = 0;
    if (!number || unit == 0 || __builtin_mul_overflow(static_cast<std::uint64_t>(*number), unit, &scaled))
        return std::nullopt;
    // A fraction such as 1.3G rounds up to a whole MiB.
    return divisor == 1 || scaled / divisor < MiB ? scaled / divisor : (scaled / divisor + MiB - 1) / MiB * MiB;
}

std::optional<std::vector<int>> parse_cpu_list(std::string_view text) {
    constexpr int highest_cpu = 1023;
    std::set<int> cpus;
    for (const auto& piece : split(text, ',')) {
        const auto dash = piece.find('-');
        const auto first = to_integer(piece.substr(0, dash));
        const auto last = dash == piece.npos ? first : to_integer(piece.substr(dash + 1));
        if (!first || !last || contains(piece, "--") || *first > *last || *last > highest_cpu) return std::nullopt;
        for (auto cpu = *first; cpu <= *last; ++cpu) cpus.insert(static_cast<int>(cpu));
    }
    return cpus.empty() ? std::nullopt : std::optional(std::vector(cpus.begin(), cpus.end()));
}

std::string accepted_values(const Setting& setting) {
    const auto sizes = fmt::format("from {} to {}", size_text(setting.least), size_text(setting.most));
    switch (setting.type) {
        case ValueType::boolean:
            return "true or false (also 1/0, yes/no, on/off)";
        case ValueType::integer:
            return fmt::format("a whole number from {} to {}", setting.least, setting.most);
        case ValueType::memory:
            return fmt::format("a size {}, such as 4G; a bare number is MiB", sizes);
        case ValueType::size:
            return fmt::format("a size with a unit, {}", sizes);
        case ValueType::sizes:
            return fmt::format("a size with a unit, {}, such as 500M; up to {} times", sizes, max_disks);
        case ValueType::choice:
            return "one of " + join(split(setting.choices, '|'), ", ");
        case ValueType::name:
            return fmt::format("up to {} letters, digits and ._- that start with a letter or digit", longest_name);
        case ValueType::ports:
            return fmt::format("ports from {} to {}, separated by commas", setting.least, setting.most);
        case ValueType::port_mappings:
            return "PORT or HOSTPORT:PORT, with /udp if need be, separated by commas";
        case ValueType::mounts:
            return "HOST:NODE or HOST:NODE:ro, where NODE is an absolute path, separated by commas";
        case ValueType::text:
        case ValueType::assignments:
            return "one line of text";
        case ValueType::words:
            return "words, quoted as in a shell";
        case ValueType::switches:
            return "Name=true or Name=false, separated by commas, with one value for each name";
        case ValueType::path:
            return "a path";
        case ValueType::name_or_path:
            return "a name or a path";
        case ValueType::names_or_paths:
            return "names or paths, separated by commas";
        case ValueType::url:
            return "an http:// or https:// address, with special characters percent-encoded";
        case ValueType::cpu_list:
            return "a CPU list such as 0 or 0-1,3";
        case ValueType::pci_address:
            return "a PCI address such as 0000:65:00.0";
    }
    return {};
}

Json parse_value(const Setting& setting, std::string_view typed, std::string_view origin) {
    if (typed.size() > longest_value)
        refuse("{} is {} characters long. The limit is {}.", origin, typed.size(), longest_value);
    if (!is_utf8(typed)) refuse("{} is not UTF-8 text. Type it again in a UTF-8 locale.", origin);
    Json value = parse_typed(setting, trim(typed), origin);
    if (value.is_null()) {
        refuse("{}=\"{}\" is not valid.{} Give {}.", origin, printable(shown_value(setting, std::string(typed))),
               suggestion(trim(typed), split(setting.choices, '|')), accepted_values(setting));
    }
    return value;
}

std::string value_text(const Setting& setting, const Json& value) {
    if (value.is_null()) return "unset";
    const bool is_size =
        setting.type == ValueType::memory || setting.type == ValueType::size || setting.type == ValueType::sizes;
    if (setting.type == ValueType::words) return shell_join(value.get<Strings>());
    if (!value.is_structured()) return is_size ? size_text(value.get<std::uint64_t>()) : scalar_text(value);
    Strings pieces;
    for (const auto& item : value.items()) {
        pieces.push_back((value.is_object() ? item.key() + "=" : "") + value_text(setting, item.value()));
    }
    return join(pieces, ",");
}

}  // namespace kci
