#include "settings/settings.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "settings/shown_values.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

bool in_scope(const Setting& setting, Scope scope) {
    return scope != Scope::location || setting.role == Role::location;
}

/// kubevirtci's scripts spell some defaults as a word: `none` for a size, 0 for "leave it alone".
bool means_default(const Setting& setting, const std::string& typed) {
    const bool is_list = includes(std::vector{ValueType::switches, ValueType::names_or_paths, ValueType::ports,
                                              ValueType::port_mappings, ValueType::mounts},
                                  setting.type);
    const bool empty_list = is_list && split(typed, ',').empty();  // as from "$A,$B"
    return typed.empty() || empty_list || (setting.type == ValueType::size && lower(typed) == "none") ||
           typed == setting.unset_word;
}

/// A --prefix in the extra arguments must mean the same cluster to `down` as to `up`. Only `up` judges the rest.
Arguments location_flags(const Environment& environment) {
    const auto extra = environment.find("KUBEVIRT_PROVIDER_EXTRA_ARGS");
    if (extra == environment.end()) return {};
    try {
        Arguments given =
            parse_arguments(shell_split(extra->second, extra->first), setting_options(Scope::everything), extra->first);
        const auto table = setting_table();
        std::erase_if(given.options, [&](const auto& option) {
            return std::none_of(table.begin(), table.end(), [&](const Setting& setting) {
                return setting.role == Role::location && setting.long_flag() == option.first;
            });
        });
        return given;
    } catch (const UsageError&) {
        return {};
    }
}

}  // namespace

Environment process_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        const auto equals = text.find('=');
        if (equals != text.npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment;
}

std::string provider_name(const std::string& typed) {
    return typed.starts_with("1.") || typed.starts_with("v1.") ? "k8s-" + typed.substr(typed.find('1')) : typed;
}

std::vector<Option> setting_options(Scope scope) {
    std::vector<Option> options;
    for (const auto& setting : setting_table()) {
        if (setting.flag.empty() || !in_scope(setting, scope)) continue;
        const bool offered = setting.role != Role::refused && setting.role != Role::tolerated;
        const std::string help =
            std::string(setting.help) + (setting.variable.empty() ? "" : fmt::format(" [{}]", setting.variable));
        options.push_back(
            {std::string(setting.flag), setting.type == ValueType::boolean ? "" : "VALUE", offered ? help : ""});
    }
    return options;
}

Settings::Settings(const Environment& environment, const Arguments& arguments, Scope scope) {
    for (const auto& setting : setting_table()) {
        values_[setting.id()] =
            setting.fallback.empty() ? Json() : parse_value(setting, setting.fallback, setting.id());
    }
    defaults_ = values_;
    for (const auto& setting : setting_table()) {
        const auto found = environment.find(std::string(setting.variable));
        if (found != environment.end() && in_scope(setting, scope)) assign(setting, found->second, found->first);
    }
    std::optional<std::string> extra_prefix;
    problems_.check([&] { assign_extra_arguments(scope, extra_prefix); });
    if (scope == Scope::location) assign_flags(location_flags(environment));
    assign_flags(arguments);
    if (scope != Scope::location) check_roles();
    // Without its location, a command does not know which cluster or folder is meant.
    const auto locates = [](const std::string& id) { return setting_named(id).role == Role::location; };
    if (scope != Scope::plan || std::any_of(refused_.begin(), refused_.end(), locates)) problems_.require_none();
    if (scope == Scope::location) return;
    // The scripts give --prefix themselves, so their user cannot see which one wins.
    if (extra_prefix && trim(*extra_prefix) != text("KUBEVIRTCI_PREFIX")) {
        warnings_.push_back(
            fmt::format("--prefix={} in KUBEVIRT_PROVIDER_EXTRA_ARGS has no effect beside {}. With the scripts, set "
                        "KUBEVIRTCI_PREFIX.",
                        printable(*extra_prefix), quote("KUBEVIRTCI_PREFIX")));
    }
    check_spelling(environment);
    for (const char* name : {"HTTPS_PROXY", "https_proxy"}) {
        if (environment.contains(name) && !environment.at(name).empty()) host_proxy_variable_ = name;
    }
}

const Json& Settings::operator[](AnySetting key) const {
    if (refused_.contains(key->id())) throw Problems::Noted();
    return values_.at(key->id());
}

void Settings::assign_extra_arguments(Scope scope, std::optional<std::string>& prefix) {
    const std::string extra = "KUBEVIRT_PROVIDER_EXTRA_ARGS";
    if (!is_set(setting_named(extra))) return;
    const Arguments given = parse_arguments(revealed_values()[extra].get<Strings>(), setting_options(scope), extra);
    assign_flags(given);
    prefix = given.value("prefix");
    if (!given.operands.empty())
        refuse("{}: \"{}\" belongs to no flag. Quote a value that holds spaces.", extra,
               printable(given.operands.front()));
}

void Settings::assign(const Setting& setting, const std::string& typed, const std::string& origin) {
    if (!problems_.check([&] { store(setting, typed, origin); })) refused_.insert(setting.id());
}

void Settings::store(const Setting& setting, const std::string& typed, const std::string& origin) {
    const std::string id = setting.id();
    secrets_.erase(id);
    if (setting.type != ValueType::sizes && means_default(setting, trim(typed))) {
        values_[id] = defaults_[id];
        return;
    }
    origins_[id] = origin;
    const Json value = parse_value(setting, typed, origin);
    if (setting.type != ValueType::sizes) {
        values_[id] = value;
        const std::string whole = value_text(setting, value), shown = shown_value(setting, whole);
        if (setting.may_hold_secret() || shown != whole) secrets_[id] = Secret(whole);
        if (shown != whole) values_[id] = value.is_array() ? Json(shell_split(shown, origin)) : Json(shown);
        return;
    }
    if (value.empty()) refuse("{} has no size. Give {}.", origin, accepted_values(setting));
    for (const auto& size : value) values_[id].push_back(size);
    if (values_[id].size() > max_disks)
        refuse("{} asks for {} disks. A node takes at most {}.", quote(setting), values_[id].size(), max_disks);
}

void Settings::inherit(const Setting& setting, const std::string& stored) {
    values_[setting.id()] = defaults_[setting.id()];
    if (!stored.empty()) store(setting, stored, setting.id());
}

void Settings::assign_flags(const Arguments& arguments) {
    // Repeats within one source add up, but a later source replaces the whole list.
    for (const auto& setting : setting_table()) {
        if (setting.type == ValueType::sizes && arguments.value(setting.long_flag())) values_[setting.id()] = nullptr;
    }
    for (const auto& [flag, typed] : arguments.options) {
        for (const auto& setting : setting_table()) {
            if (setting.long_flag() == flag)
                assign(setting, flag == "provider" ? provider_name(typed) : typed, "--" + flag);
        }
    }
}

void Settings::check_roles() {
    for (const auto& setting : setting_table()) {
        const std::string id = setting.id();
        const bool as_default = values_[id] == defaults_[id] || (defaults_[id].is_null() && values_[id] == false);
        if (as_default || refused_.contains(id)) continue;
        const bool is_idle = !setting.needs.empty() && values_[std::string(setting.needs)] != true;
        // Some of these have names that any program may use.
        if (is_idle && (setting.role == Role::refused || setting.role == Role::tolerated)) continue;
        if (setting.role == Role::refused)
            problems_.check([&] { refuse("{} is not supported. {}", quote(setting), setting.help); });
        if (setting.role == Role::tolerated && !setting.quiet)
            warnings_.push_back(fmt::format("{} has no effect. {}", quote(setting), setting.help));
        if (is_idle) {
            warnings_.push_back(fmt::format("{} has no effect without {}=true.", quote(setting), setting.needs));
        }
    }
}

void Settings::check_spelling(const Environment& environment) {
    Strings known{"KUBEVIRTCI_PATH", "KUBEVIRTCI_CLUSTER_PATH", "KUBEVIRTCI_BINARY"};  // read by the scripts
    // KubeVirt's own, which only look like slips.
    const Strings others{"KUBEVIRTCI_VERBOSE", "KUBEVIRT_CRI",  "KUBEVIRT_DIR",
                         "KUBEVIRT_PATH",      "KUBEVIRT_REPO", "KUBEVIRT_SPEC"};
    for (const auto& setting : setting_table()) known.emplace_back(setting.variable);
    for (const auto& [name, value] : environment) {
        const std::string word = lower(name);
        if (includes(known, name) || includes(others, name) || !(word.starts_with("kub") || word.starts_with("k8s")))
            continue;
        // KubeVirt has many KUBEVIRT_ variables of its own, so those are reported only when they come close.
        const std::string hint = suggestion(name, known);
        if (!hint.empty() || name.starts_with("KUBEVIRTCI_"))
            warnings_.push_back(fmt::format("{} is not a setting of kci.{}", printable(name), hint));
    }
}

Secret Settings::secret(SecretSetting key) const {
    return secrets_.contains(key->id()) ? secrets_.at(key->id()) : Secret();
}

Json Settings::revealed_values() const {
    Json values = values_;
    for (const auto& [id, secret] : secrets_) values[id] = parse_value(setting_named(id), secret.reveal(), id);
    return values;
}

std::vector<std::uint64_t> Settings::sizes(SizesSetting key) const {
    return is_set(key) ? (*this)[key].get<std::vector<std::uint64_t>>() : std::vector<std::uint64_t>();
}

std::string Settings::quote(AnySetting key) const {
    const std::string id = key->id();
    return fmt::format("{}={}", origins_.contains(id) ? origins_.at(id) : id,
                       printable(value_text(*key, (*this)[key])));
}

std::map<std::string, std::string> Settings::request() const {
    std::map<std::string, std::string> request;
    for (const auto& setting : setting_table()) {
        const std::string id = setting.id();
        if (setting.role == Role::cluster && values_[id] != defaults_[id] && !setting.may_hold_secret())
            request[id] = value_text(setting, values_[id]);
    }
    // The provider is kept even at its default, which a later release may change.
    request["KUBEVIRT_PROVIDER"] = text("KUBEVIRT_PROVIDER");
    return request;
}

std::map<std::string, Secret> Settings::secret_request() const {
    auto request = secrets_;
    std::erase_if(request, [](const auto& entry) { return setting_named(entry.first).role != Role::cluster; });
    return request;
}

std::map<std::string, std::string> shown_request(std::map<std::string, std::string> request,
                                                 const std::map<std::string, Secret>& secret_request) {
    for (const auto& [id, value] : secret_request) request[id] = shown_value(setting_named(id), value.reveal());
    return request;
}

std::map<std::string, std::string> changes_between(const std::map<std::string, std::string>& was,
                                                   const std::map<std::string, std::string>& now) {
    std::map<std::string, std::string> changes;
    for (const auto* request : {&was, &now}) {
        for (const auto& entry : *request) {
            const auto value = [&](const auto& in) {
                return in.contains(entry.first) ? in.at(entry.first) : "the default";
            };
            if (value(was) != value(now))
                changes[entry.first] = fmt::format("{}: was {}, now {}", entry.first, value(was), value(now));
        }
    }
    return changes;
}

}  // namespace kci
