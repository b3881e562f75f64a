#include "documents/go_values.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace kci {
namespace {

double take_sign(std::string_view& text) {
    const double sign = text.starts_with('-') ? -1 : 1;
    if (text.find_first_of("+-") == 0) text.remove_prefix(1);
    return sign;
}

std::optional<double> take_decimal(std::string_view& text) {
    double number = 0;
    if (text.find_first_of(".0123456789") != 0) return std::nullopt;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (parsed.ec != std::errc{}) return std::nullopt;
    text.remove_prefix(parsed.ptr - text.data());
    return number;
}

}  // namespace

std::optional<double> go_duration(std::string_view text) {
    static const std::map<std::string_view, double> units{{"ns", 1e-9},      {"us", 1e-6}, {"\u00b5s", 1e-6},
                                                          {"\u03bcs", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                                          {"m", 60},         {"h", 3600}};
    const double sign = take_sign(text);
    if (text == "0") return 0;
    double seconds = 0;
    do {
        const auto number = take_decimal(text);
        const auto unit = units.find(text.substr(0, text.find_first_of(".0123456789")));
        if (!number || unit == units.end()) return std::nullopt;
        text.remove_prefix(unit->first.size());
        seconds += *number * unit->second;
    } while (!text.empty());
    return seconds < 0x1p63 * 1e-9 ? std::optional(sign * seconds) : std::nullopt;
}

std::optional<double> kubernetes_quantity(std::string_view text) {
    static const std::map<std::string_view, double> suffixes{
        {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"", 1},       {"k", 1e3},     {"M", 1e6},
        {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},   {"Ki", 0x1p10}, {"Mi", 0x1p20},
        {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
    const double sign = take_sign(text);
    const auto number = take_decimal(text);
    if (!number) return std::nullopt;
    if (suffixes.contains(text)) return sign * *number * suffixes.at(text);
    const auto exponent = to_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
    if (text.find_first_of("eE") != 0 || !exponent) return std::nullopt;
    return sign * *number * std::pow(10, *exponent);
}

}  // namespace kci
