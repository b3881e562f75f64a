#include "request/suite.hpp"

#include <re2/re2.h>

#include <cmath>

#include "base/error.hpp"
#include "documents/go_values.hpp"
#include "documents/placeholders.hpp"
#include "documents/schema.hpp"
#include "model/image_name.hpp"
#include "model/provider.hpp"
#include "plan/conditions.hpp"
#include "request/user_folder.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

const std::string suite_file = "suite.yaml";

void require_placeholders(const YamlDocument& document, const std::string& pointer, const Strings& known) {
    fill_tree(
        dig(document.tree, pointer), Json::object(),
        [&](const std::string& text, const std::string& at) {
            return replace_placeholders(text, [&](const Placeholder& found) -> std::optional<std::string> {
                if (includes(known, found.name)) return {};
                refuse("{}: {} means nothing here. Use one of: {}.", document.where(at), printable(found.spelling()),
                       join(known, ", "));
            });
        },
        Json::json_pointer(pointer));
}

void require_settings(const YamlDocument& document, const std::string& pointer) {
    require_placeholders(document, pointer, {"suite"});
    for (const auto& [name, value] : dig(document.tree, pointer).items()) {
        const std::string where = document.where(pointer_to(pointer, name));
        const Setting* setting = name.starts_with("--") ? nullptr : find_setting(name);
        if (setting == nullptr || setting->role != Role::cluster || setting->may_hold_secret())
            refuse("{}: \"{}\" is not a setting that shapes a cluster and holds no secret. Correct it, or remove it.",
                   where, printable(name));
        parse_value(*setting, scalar_text(value), where + ": " + name);
    }
}

void require_sense(const YamlDocument& document) {
    const Json& tree = document.tree;
    require_schema(document, render_template("schemas/suite.yaml").front());
    require_settings(document, "/settings");
    for (const auto& minor : keys_of(dig(tree, "/settingsSince"))) {
        const std::string pointer = pointer_to("/settingsSince", minor);
        if (!RE2::FullMatch(minor, R"(1\.\d{1,3})"))
            refuse("{}: \"{}\" is not a minor of Kubernetes. Give one such as \"1.34\".", document.where(pointer),
                   printable(minor));
        require_settings(document, pointer);
    }
    for (const char* pointer : {"/arguments", "/env"})
        require_placeholders(document, pointer,
                             {"artifacts", "kubeconfig", "kubectl", "kubernetesVersion", "nodes", "suite"});
    require_placeholders(document, "/download", {"kubernetesVersion"});
    if (tree.contains("download") && tree["download"].contains("sha256") == tree["download"].contains("checksums"))
        refuse("{}: a download needs either `sha256` or `checksums`. Give one of them.", document.where("/download"));
    for (const auto& [index, image] : dig(tree, "/images").items()) {
        if (!ImageName::parse(image))
            refuse("{}: \"{}\" is not an image's name. Give one such as registry.k8s.io/pause:3.10.",
                   document.where("/images/" + index), printable(scalar_text(image)));
    }
}

std::chrono::seconds time_limit_in(const YamlDocument& document) {
    const std::string text = document.tree.value("timeout", "1h");
    const double seconds = go_duration(text).value_or(0);
    if (seconds < 1 || seconds > 24 * 3600)
        refuse("{}: timeout \"{}\" is not valid. Give a time with its unit, from 1s to 24h.",
               document.where("/timeout"), printable(text));
    return std::chrono::seconds(std::lround(seconds));
}

Suite described(Suite suite, const std::string& text, const std::string& origin) {
    const YamlDocument& document = suite.document = read_one_yaml(text, origin);
    require_sense(document);
    const auto pattern_at = [&](const std::string& pointer) {
        return TestPattern(text_at(document.tree, pointer), document.where(pointer));
    };
    suite.title = text_at(document.tree, "/title");
    suite.program = text_at(document.tree, "/program");
    suite.timeout = time_limit_in(document);
    if (document.tree.contains("focus")) suite.filter.focus.push_back(pattern_at("/focus"));
    if (document.tree.contains("skip")) suite.filter.skip.push_back(pattern_at("/skip"));
    if (document.tree.contains("serial")) suite.serial = pattern_at("/serial");
    if (document.tree.contains("together")) suite.together = pattern_at("/together");
    for (const auto& known : dig(document.tree, "/knownFailures").items()) {
        suite.known_failures.push_back(pattern_at("/knownFailures/" + known.key() + "/test"));
        conditions_hold(document, "/knownFailures/" + known.key() + "/when", suite_conditions("", "", "", false));
    }
    return suite;
}

/// The later switches win. Other values are not joined.
std::string joined(const Setting& setting, const std::string& earlier, const std::string& later) {
    if (trim(later).empty() || earlier.empty()) return earlier + trim(later);
    if (setting.type == ValueType::names_or_paths) {
        Strings names = split_list(earlier);
        for (const auto& name : split_list(later)) {
            if (!includes(names, name)) names.push_back(name);
        }
        return join_list(names);
    }
    if (setting.type != ValueType::switches) return later;
    Json switches = parse_value(setting, earlier, setting.id());
    switches.update(parse_value(setting, later, setting.id()));
    return value_text(setting, switches);
}

bool falls_short(const Setting& setting, const std::string& given, const std::string& needed) {
    // A request has only a digest of a file, which cannot be compared with its path. Add-ons may come later.
    if (given == needed || setting.type == ValueType::names_or_paths) return false;
    if (given.starts_with("content ") || needed.starts_with("content ")) return needed.starts_with("content ");
    if (given.empty()) return true;
    const Json has = parse_value(setting, given, setting.id()), wants = parse_value(setting, needed, setting.id());
    if (has.is_number()) return has < wants;
    if (!has.is_object()) return has != wants;
    Json with_wanted = has;
    with_wanted.update(wants);
    return with_wanted != has;
}

}  // namespace

TestPattern::TestPattern(const std::string& text, const std::string& origin) {
    const auto compiled = std::make_shared<RE2>(text, RE2::Quiet);
    if (!compiled->ok())
        refuse("{}: \"{}\" is not a regular expression: {}. Put a \\ before each bracket that is meant as text.",
               origin, printable(text), printable(compiled->error()));
    matches_ = [compiled](const std::string& name) { return RE2::PartialMatch(name, *compiled); };
}

std::string TestPattern::exactly(const std::string& text) { return "^" + RE2::QuoteMeta(text) + "$"; }

bool TestFilter::admits(const std::string& name) const {
    const auto matches = [&](const TestPattern& pattern) { return pattern.matches(name); };
    return std::all_of(focus.begin(), focus.end(), matches) && std::none_of(skip.begin(), skip.end(), matches);
}

Environment Suite::settings(const std::string& kubernetes) const {
    std::map<int, Json> by_minor{{0, dig(document.tree, "/settings")}};
    for (const auto& [minor, more] : dig(document.tree, "/settingsSince").items()) {
        if (minor_number(minor) <= minor_number(kubernetes)) by_minor[minor_number(minor)] = more;
    }
    Environment all;
    for (const auto& part : by_minor) {
        for (const auto& [id, value] : part.second.items())
            all[id] = joined(setting_named(id), all[id], substitute_text(scalar_text(value), {{"suite", folder}}));
    }
    return all;
}

std::string Suite::labels(const Strings& minors) const {
    std::string query = text_at(document.tree, "/labels");
    for (const auto& minor : document.tree.contains("skewLabels") ? minors : Strings()) {
        const std::string more = substitute_text(text_at(document.tree, "/skewLabels"), {{"minor", minor}});
        query = query.empty() ? more : fmt::format("({}) && ({})", query, more);
    }
    return query;
}

std::string Suite::known_failure(const std::string& test, const Json& conditions) const {
    for (std::size_t index = 0; index < known_failures.size(); ++index) {
        const std::string at = fmt::format("/knownFailures/{}", index);
        if (known_failures[index].matches(test) && conditions_hold(document, at + "/when", conditions))
            return trim(text_at(document.tree, at + "/reason"));
    }
    return {};
}

Strings suite_names() {
    Strings names;
    for (const auto& file : embedded_tree("templates/suites")) {
        if (const fs::path path = file.first; path.filename() == suite_file) names.push_back(path.parent_path());
    }
    return names;
}

Suite read_suite(const std::string& given) {
    if (includes(suite_names(), given)) {
        const std::string folder = "templates/suites/" + given, file = folder + "/" + suite_file;
        return described({.name = given, .origin = given, .files = embedded_tree(folder)}, embedded(file), file);
    }
    if (!contains(given, "/")) {
        refuse("there is no suite \"{}\".{} Give one of {}, or the path of your own folder, such as ./my-suite.",
               printable(given), suggestion(given, suite_names()), join(suite_names(), ", "));
    }
    const fs::path folder = fs::weakly_canonical(fs::absolute(given) / suite_file).parent_path(),
                   file = folder / suite_file;
    if (!fs::is_regular_file(file))
        refuse("{} is not a folder with a {}. Name one that is.", printable(given), suite_file);
    if (fs::file_size(file) > max_user_file_size)
        refuse("{} is larger than {}. Is it a suite's file?", file.string(), size_text(max_user_file_size));
    return described({.name = folder.filename(), .origin = folder, .folder = folder}, read_file(file), file);
}

Json suite_conditions(const std::string& accel, const std::string& provider, const std::string& kubernetes,
                      bool offline) {
    return {{"accel", accel},
            {"KUBEVIRT_PROVIDER", provider},
            {"kubernetesVersion", kubernetes},
            {"KUBEVIRTCI_OFFLINE", offline}};
}

Environment with_suite_settings(const Environment& needed, Environment given) {
    for (const auto& [name, value] : needed) given[name] = joined(setting_named(name), value, given[name]);
    return given;
}

Strings unmet_settings(const Environment& needed, const std::map<std::string, std::string>& request) {
    Strings unmet;
    for (const auto& [name, value] : needed) {
        const Setting& setting = setting_named(name);
        if (falls_short(setting, request.contains(name) ? request.at(name) : std::string(setting.fallback), value))
            unmet.push_back(name + "=" + value);
    }
    return unmet;
}

}  // namespace kci
