#include <fmt/format.h>

#include <map>

#include "cli/manual.hpp"
#include "documents/embedded.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

std::string code_span(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string markdown_row(const Strings& cells) {
    std::string row = "|";
    for (const auto& cell : cells) {
        row += ' ';
        for (const char c : cell) row += c == '|' ? "\\|" : std::string(1, c);
        row += " |";
    }
    return row + "\n";
}

std::string setting_names(const Setting& setting) {
    Strings names;
    if (!setting.variable.empty()) names.push_back(code_span(setting.variable));
    for (const auto& flag : split(setting.flag, ','))
        names.push_back(code_span((flag.size() == 1 ? "-" : "--") + flag));
    return join(names, ", ");
}

/// How a setting that kci offers compares with kubevirtci's.
std::string comparison(const Setting& setting, const Json& upstream) {
    if (const Json& different = upstream.at("different"); different.contains(setting.id()))
        return "Different: " + scalar_text(different.at(setting.id()));
    const bool own =
        includes(upstream.at("absent").get<Strings>(), setting.id()) ||
        (setting.variable.starts_with("KUBEVIRTCI_") && !includes(upstream.at("present").get<Strings>(), setting.id()));
    return own ? "kci only" : "Supported";
}

}  // namespace

std::string settings_page() {
    const Json upstream = render_template("manual/kubevirtci.yaml").front();
    std::map<Role, std::string> rows;
    for (const auto& setting : setting_table()) {
        const std::string names = setting_names(setting), help(setting.help);
        const std::string only = setting.needs.empty() ? "" : fmt::format(" It counts only with `{}`.", setting.needs);
        if (setting.role == Role::refused) {
            rows[setting.role] += markdown_row({names, code_span(setting.fallback), help + only});
        } else if (setting.role == Role::tolerated) {
            rows[setting.role] += markdown_row({names, help + only});
        } else {
            const std::string needs = setting.needs.empty() ? "" : fmt::format(" Needs `{}=true`.", setting.needs);
            const std::string values = setting.type == ValueType::boolean ? "boolean" : accepted_values(setting);
            rows[setting.role] +=
                markdown_row({names, code_span(setting.fallback), values, help + needs, comparison(setting, upstream)});
        }
    }
    return substitute_text(embedded("templates/manual/settings.md"), {{"location", trim(rows[Role::location])},
                                                                      {"cluster", trim(rows[Role::cluster])},
                                                                      {"run", trim(rows[Role::run])},
                                                                      {"refused", trim(rows[Role::refused])},
                                                                      {"tolerated", trim(rows[Role::tolerated])}});
}

}  // namespace kci
