#include "settings/shown_values.hpp"

#include "base/error.hpp"
#include "base/shell.hpp"
#include "settings/table.hpp"

namespace kci {
namespace {

std::string shown_assignments(const std::string& typed) {
    Strings shown;
    for (const auto& [key, value] : split_assignments(Secret(typed)))
        shown.push_back(key.empty() ? secret_mark : key + "=" + secret_mark);
    return join(shown, ",");
}

/// Flags of kci's own, among which may be those of the settings that hold secrets.
std::string shown_flags(const std::string& typed) try {
    const Strings words = shell_split(typed, "");
    Strings shown = words;
    for (const auto& setting : setting_table()) {
        if (!setting.may_hold_secret() || setting.flag.empty()) continue;
        const std::string flag = "--" + setting.long_flag();
        for (std::size_t at = 0; at < words.size(); ++at) {
            if (at > 0 && words[at - 1] == flag) shown[at] = shown_value(setting, words[at]);
            if (words[at].starts_with(flag + "="))
                shown[at] = flag + "=" + shown_value(setting, words[at].substr(flag.size() + 1));
        }
    }
    return shown == words ? typed : shell_join(shown);
} catch (const UsageError&) {
    return secret_mark;
}

}  // namespace

std::string shown_value(const Setting& setting, const std::string& typed) {
    if (setting.type == ValueType::url) return with_masked_login(typed);
    if (setting.type == ValueType::assignments) return shown_assignments(typed);
    return setting.variable == "KUBEVIRT_PROVIDER_EXTRA_ARGS" ? shown_flags(typed) : typed;
}

std::string with_masked_login(const std::string& address) {
    // Up to the last @, since a password that was typed wrongly may hold anything.
    const std::size_t end = address.substr(0, address.find("@sha256:")).rfind('@'), scheme = address.find("://");
    if (end == address.npos) return address;
    return address.substr(0, scheme < end ? scheme + 3 : 0) + secret_mark + address.substr(end);
}

std::vector<Assignment> split_assignments(const Secret& text) {
    std::vector<Assignment> all;
    std::string key, piece;
    bool escaped = false, in_list = false;
    const auto finish = [&] {
        if (!key.empty() || !piece.empty()) all.push_back({std::exchange(key, {}), Secret(std::exchange(piece, {}))});
    };
    for (const char c : text.reveal()) {
        if (!escaped && c == ',' && !in_list) {
            finish();
        } else if (!escaped && c == '=' && key.empty()) {
            key = std::exchange(piece, {});
        } else {
            in_list = in_list ? escaped || c != '}' : c == '{' && piece.empty();
            piece += c;
        }
        escaped = !escaped && c == '\\';
    }
    finish();
    return all;
}

}  // namespace kci
