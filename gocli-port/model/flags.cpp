#include "model/flags.hpp"

#include <sstream>

#include "base/error.hpp"
#include "documents/go_values.hpp"
#include "documents/scalars.hpp"

namespace kci {

FlagTypes parse_flag_help(const std::string& help) {
    constexpr std::size_t name_column = 6;  // after the room for a short name
    FlagTypes types;
    std::istringstream lines(help);
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with("  ") || line.find("--") != name_column) continue;
        const std::size_t name = name_column + 2;
        const Strings words = split(line.substr(name, line.find("  ", name) - name), ' ');
        if (!words.empty()) types[words.front()] = words.size() == 1 ? "bool" : words[1];
    }
    return types;
}

void require_flag_value(const GivenFlag& flag, const std::string& type) {
    static const Strings switches = split("1 t T true True TRUE 0 f F false False FALSE", ' ');
    const auto require = [&](bool holds, const char* wanted) {
        if (holds) return;
        refuse("{}: {} cannot read \"{}\" as its flag {}. Give {}.", flag.where, flag.component, printable(flag.value),
               flag.name, wanted);
    };
    const bool number = kubernetes_scalar(flag.value).is_number();
    if (type == "bool") require(includes(switches, flag.value), "true or false");
    if (type == "duration") require(go_duration(flag.value).has_value(), "a duration with its unit, such as 30s");
    if (type == "quantity") require(kubernetes_quantity(flag.value).has_value(), "an amount such as 10Mi");
    if (type.starts_with("float")) require(number, "a number");
    if (includes(Strings{"int", "int32", "int64", "uint", "Level"}, type))
        require(number && !contains(flag.value, ".") &&
                    (contains(lower(flag.value), "x") || !contains(lower(flag.value), "e")),
                "a whole number");
}

void check_flag(const GivenFlag& flag, const FlagTypes& known) {
    std::string name = flag.name;
    std::replace(name.begin(), name.end(), '_', '-');  // as the components do
    if (known.contains(name)) return require_flag_value(flag, known.at(name));
    Strings names;
    for (const auto& entry : known) names.push_back(entry.first);
    if (const std::string hint = suggestion(name, names); !hint.empty())
        refuse("{}: {} has no flag \"{}\".{}", flag.where, flag.component, printable(flag.name), hint);
}

}  // namespace kci
