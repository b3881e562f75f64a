#include "lanes/lane_file.hpp"

#include <fnmatch.h>

#include <set>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "documents/embedded.hpp"
#include "documents/go_values.hpp"
#include "documents/schema.hpp"
#include "documents/yaml.hpp"
#include "lanes/isolation.hpp"
#include "settings/shown_values.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

constexpr std::uint64_t max_lane_file_size = 256 * KiB;
constexpr std::size_t longest_lane_name = 120, most_listed_values = 4 * max_lanes;
const std::string provider_variable = "KUBEVIRT_PROVIDER";
const Strings inherited_keys{"providers", "settings", "env",     "command", "timeout",  "shards", "setup",
                             "retries",   "optional", "exclude", "suite",   "teardown", "files"};

/// A combination that is left out of a matrix.
struct Exclusion {
    std::string at;
    Environment values;  // by variable
};

/// What the top of the file gives every entry, and what an entry makes of it.
struct LaneRecipe {
    std::map<std::string, Strings> choices;  // by variable; several values are an axis of the matrix
    Environment variables;
    std::string command, suite;
    Strings suite_filters;
    std::optional<std::chrono::seconds> timeout;
    int shards = 1;
    std::string setup, teardown;
    Strings files;
    int retries = 0;
    bool optional = false;
    std::vector<Exclusion> exclusions;
};

const Setting* setting_of_variable(std::string_view variable) {
    return variable.starts_with("--") ? nullptr : find_setting(variable);
}

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// Reads a time such as 90s or 1h30m.
std::optional<std::chrono::seconds> parse_time_limit(std::string text) {
    std::erase(text, ' ');
    const std::chrono::duration<double> time(go_duration(text).value_or(0));
    return time >= 1s && time <= 24h ? std::optional(std::chrono::ceil<std::chrono::seconds>(time)) : std::nullopt;
}

class LaneReader {
  public:
    explicit LaneReader(YamlDocument document) : document_(std::move(document)) {}

    [[nodiscard]] Lanes read() const {
        allow_keys("", {"lanes", "ci"});
        if (document_.tree.contains("ci")) require_schema(document_, render_template("schemas/lane-ci.yaml").front());
        LaneRecipe defaults{
            .choices = {{provider_variable, {std::string(setting_of_variable(provider_variable)->fallback)}}}};
        amend(defaults, "");
        const Json& entries = dig(document_.tree, "/lanes");
        if (!entries.is_array() || entries.empty()) {
            refuse("{}: `lanes` must be a list with at least one entry, such as `- name: dra`.",
                   document_.where("/lanes"));
        }
        Lanes lanes;
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const Lanes more = read_entry(defaults, fmt::format("/lanes/{}", index), max_lanes - lanes.size());
            lanes.insert(lanes.end(), more.begin(), more.end());
        }
        for (const auto& unused : unused_exclusions_)
            refuse("{}: this combination is in no matrix. Correct its values, or remove it.", document_.where(unused));
        std::set<std::string> names;
        for (const auto& lane : lanes) {
            if (!names.insert(lane.name).second)
                refuse("{}: a second lane is named {}. Rename the entry, or remove the repeated value.", lane.where,
                       lane.name);
            if (lane.name.size() > longest_lane_name) {
                refuse("{}: the matrix makes the name {}, which is longer than {} characters. Split the entry.",
                       lane.where, lane.name, longest_lane_name);
            }
        }
        return lanes;
    }

  private:
    void allow_keys(const std::string& at, Strings keys) const {
        append(keys, inherited_keys);
        require_keys(document_, at, keys);
    }

    [[nodiscard]] std::string text(const std::string& at) const {
        const Json& value = dig(document_.tree, at);
        if (value.is_structured())
            refuse("{}: expected one value, not a list or a map. If it is text, put it in quotes.",
                   document_.where(at));
        // 1.30 would come back as 1.3.
        if (value.is_number_float())
            refuse("{}: YAML reads this value as a fraction. Put it in quotes; a provider is written k8s-1.34.",
                   document_.where(at));
        std::string result = scalar_text(value);
        if (result.find('\0') != result.npos)
            refuse("{}: the value holds a NUL character. Remove it.", document_.where(at));
        return result;
    }

    /// The keys of a map, each with the pointer to its value.
    [[nodiscard]] std::map<std::string, std::string> members(const std::string& at) const {
        const Json& map = dig(document_.tree, at);
        if (!map.is_null() && !map.is_object()) refuse("{}: expected `NAME: value` lines.", document_.where(at));
        std::map<std::string, std::string> pointers;
        for (const auto& item : map.items()) pointers[item.key()] = pointer_to(at, item.key());
        return pointers;
    }

    [[nodiscard]] std::string checked_value(const std::string& variable, const std::string& at) const {
        std::string value = trim(text(at));
        if (value.empty() && variable == provider_variable)
            refuse("{}: the provider is empty. Give one such as k8s-1.34.", document_.where(at));
        try {
            std::ignore = Settings({{variable, value}}, {}, Scope::everything);
        } catch (const UsageError& error) {
            refuse("{}: {}", document_.where(at), error.what());
        }
        return value;
    }

    [[nodiscard]] Strings values(const std::string& variable, const std::string& at) const {
        const Json& given = dig(document_.tree, at);
        if (!given.is_array()) return {checked_value(variable, at)};
        if (given.empty())
            refuse("{}: the list for {} is empty, which would make no lane. Give it a value.", document_.where(at),
                   variable);
        // Each is checked as a setting, so their number is refused first.
        listed_values_ += given.size() > 1 ? given.size() : 0;
        if (given.size() > max_lanes || listed_values_ > most_listed_values)
            refuse("{}: the file makes more than {} lanes. Split it.", document_.where(at), max_lanes);
        Strings list;
        for (std::size_t index = 0; index < given.size(); ++index)
            list.push_back(checked_value(variable, fmt::format("{}/{}", at, index)));
        return list;
    }

    void check_setting_name(const std::string& name, const std::string& at) const {
        if (name == provider_variable) refuse("{}: give the provider with the key `providers`.", document_.where(at));
        if (is_set_by_runner(name)) refuse("{}: {} is the lane runner's to set. Remove it.", document_.where(at), name);
        if (setting_of_variable(name) != nullptr) return;
        Strings known;
        for (const auto& setting : setting_table()) known.emplace_back(setting.variable);
        refuse(
            "{}: \"{}\" is not a setting of kci.{} Flags go in KUBEVIRT_PROVIDER_EXTRA_ARGS, and other variables under "
            "`env`.",
            document_.where(at), printable(name), suggestion(name, known));
    }

    [[nodiscard]] std::string variable(const std::string& name, const std::string& at) const {
        const std::string where = document_.where(at);
        if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
            !std::all_of(name.begin(), name.end(), is_name_character)) {
            refuse("{}: \"{}\" is not a variable's name. Use letters, digits and _.", where, printable(name));
        }
        if (is_set_by_runner(name)) refuse("{}: {} is the lane runner's to set. Remove it.", where, name);
        if (const Setting* setting = setting_of_variable(name); setting != nullptr && !setting->of_consumer)
            refuse("{}: {} is a setting of kci. Move it under `settings`.", where, name);
        // `on` would arrive as true, and 010 as 8.
        if (const Json& value = dig(document_.tree, at); value.is_boolean() || value.is_number()) {
            refuse("{}: YAML does not read the value of {} as text. Put it in quotes.", where, name);
        }
        return text(at);
    }

    [[nodiscard]] Json typed(const std::string& at, const std::string& key, const Setting& like) const {
        return parse_value(like, text_at(document_.tree, at + "/" + key), document_.where(at + "/" + key) + ": " + key);
    }

    /// In one spelling, so that `true` matches `yes`, and `2G` matches `2048M`.
    static std::string normal(const std::string& variable, const std::string& value) {
        return value.empty() ? value : scalar_text(parse_value(*setting_of_variable(variable), value, variable));
    }

    void add_exclusions(LaneRecipe& recipe, const std::string& list) const {
        const Json& given = dig(document_.tree, list);
        if (!given.is_array() || given.size() > max_lanes)
            refuse("{}: `exclude` must be a list of up to {} combinations, such as `- provider: k8s-1.30`.",
                   document_.where(list), max_lanes);
        for (std::size_t index = 0; index < given.size(); ++index) {
            Exclusion& exclusion = recipe.exclusions.emplace_back(Exclusion{fmt::format("{}/{}", list, index)});
            for (const auto& [name, pointer] : members(exclusion.at)) {
                const bool is_provider = name == "provider" || name == "providers" || name == provider_variable;
                if (!is_provider) check_setting_name(name, pointer);
                const std::string variable = is_provider ? provider_variable : name;
                exclusion.values[variable] = normal(variable, checked_value(variable, pointer));
            }
            if (exclusion.values.empty())
                refuse("{}: this combination is empty. Give a provider or a setting.", document_.where(exclusion.at));
            unused_exclusions_.insert(exclusion.at);
        }
    }

    [[nodiscard]] bool is_excluded(const Lane& lane, const LaneRecipe& recipe) const {
        bool excluded = false;
        for (const auto& exclusion : recipe.exclusions) {
            const auto agrees = [&](const auto& given) {
                return normal(given.first, lane.settings.contains(given.first) ? lane.settings.at(given.first) : "") ==
                       given.second;
            };
            if (!std::all_of(exclusion.values.begin(), exclusion.values.end(), agrees)) continue;
            excluded = true;
            unused_exclusions_.erase(exclusion.at);
        }
        return excluded;
    }

    /// A name, or a map of it and the filters.
    void read_suite_key(LaneRecipe& recipe, const std::string& at) const {
        const bool is_map = dig(document_.tree, at).is_object();
        if (is_map) require_keys(document_, at, {"name", "focus", "skip"});
        recipe.suite = trim(text(is_map ? at + "/name" : at));
        if (recipe.suite.empty()) refuse("{}: the suite has no name. Give one such as dra.", document_.where(at));
        Strings words{"kci", "suite", "run", "--fresh"};
        recipe.suite_filters.clear();
        for (const std::string filter : {"focus", "skip"}) {
            const std::string pattern = is_map ? text(at + "/" + filter) : "";
            if (!pattern.empty())
                words.push_back(fmt::format("--{}={}", filter, recipe.suite_filters.emplace_back(pattern)));
        }
        recipe.command = shell_join(words);  // `fit_to_suite` ends it, since it knows the shards
    }

    void amend(LaneRecipe& recipe, const std::string& at) const {
        const auto keys = members(at);
        if (keys.contains("providers"))
            recipe.choices[provider_variable] = values(provider_variable, at + "/providers");
        for (const auto& [name, pointer] : members(at + "/settings")) {
            check_setting_name(name, pointer);
            recipe.choices[name] = values(name, pointer);
        }
        for (const auto& [name, pointer] : members(at + "/env")) recipe.variables[name] = variable(name, pointer);
        if (keys.contains("command") && keys.contains("suite"))
            refuse("{}: `suite` takes the place of `command`. Remove one of them.", document_.where(at + "/suite"));
        if (keys.contains("command"))
            std::tie(recipe.command, recipe.suite) = std::pair(trim(text(at + "/command")), "");
        if (keys.contains("suite")) read_suite_key(recipe, at + "/suite");
        if (keys.contains("shards"))
            recipe.shards = typed(at, "shards", {.type = ValueType::integer, .least = 1, .most = max_shards});
        if (keys.contains("setup")) recipe.setup = trim(text(at + "/setup"));
        if (keys.contains("teardown")) recipe.teardown = trim(text(at + "/teardown"));
        if (keys.contains("files")) {
            const Json& files = dig(document_.tree, at + "/files");
            for (std::size_t index = 0; index < files.size(); ++index)
                recipe.files.push_back(text(at + "/files" + (files.is_array() ? fmt::format("/{}", index) : "")));
        }
        if (keys.contains("retries"))
            recipe.retries = typed(at, "retries", {.type = ValueType::integer, .most = max_retries});
        if (keys.contains("optional")) recipe.optional = typed(at, "optional", {.type = ValueType::boolean});
        if (keys.contains("exclude")) add_exclusions(recipe, at + "/exclude");
        if (!keys.contains("timeout")) return;
        const std::string limit = text_at(document_.tree, at + "/timeout");
        const auto timeout = parse_time_limit(lower(limit));
        if (!timeout) {
            refuse("{}: timeout \"{}\" is not valid. Give a time with its unit, up to 24h, such as 90s, 30m or 1h30m.",
                   document_.where(at + "/timeout"), printable(limit));
        }
        recipe.timeout = *timeout;
    }

    /// What tells the lanes of an axis apart: k8s-1.34, nodes-2, dra-unset.
    static std::string label(const std::string& variable, std::string value) {
        if (variable == provider_variable) return value;
        std::replace_if(
            value.begin(), value.end(), [](unsigned char c) { return !is_name_character(c) && c != '.'; }, '-');
        const std::string flag = setting_of_variable(variable)->long_flag();
        return (flag.empty() ? "" : flag + "-") + (value.empty() ? "unset" : join(split(value, '-'), "-"));
    }

    static Lanes multiply(Lanes lanes, const std::string& variable, const Strings& values) {
        if (values.size() == 1) {
            for (Lane& lane : lanes) {
                if (!values.front().empty()) lane.settings[variable] = values.front();
            }
            return lanes;
        }
        Lanes product;
        for (const auto& lane : lanes) {
            for (std::size_t index = 0; index < values.size(); ++index) {
                const std::string& value = values[index];
                Lane& made = product.emplace_back(lane);
                if (!value.empty()) made.settings[variable] = value;
                // A name is published, so a value with a secret in it goes by its place in the list.
                const bool secret = shown_value(*setting_of_variable(variable), value) != value;
                made.name += "-" + label(variable, secret ? std::to_string(index + 1) : value);
            }
        }
        return product;
    }

    [[nodiscard]] Lanes read_entry(LaneRecipe recipe, const std::string& at, std::size_t room) const {
        allow_keys(at, {"name"});
        const std::string where = document_.where(at), name = trim(text(at + "/name"));
        if (name.empty()) refuse("{}: this entry has no name. Add one, such as `name: dra`.", where);
        if (!is_safe_name(name)) {
            refuse("{}: the name \"{}\" is not valid. Give {}.", document_.where(at + "/name"), printable(name),
                   accepted_values({.type = ValueType::name}));
        }
        amend(recipe, at);
        if (recipe.command.empty())
            refuse("{}: the lane {} has no command. Add `command` or `suite` here or at the top of the file.", where,
                   name);

        Lanes lanes{{.name = name,
                     .entry = name,
                     .where = where,
                     .timeout = recipe.timeout.value_or(recipe.suite.empty() ? 1h : 6h),
                     .shards = recipe.shards,
                     .retries = recipe.retries,
                     .optional = recipe.optional,
                     .suite = recipe.suite,
                     .suite_filters = recipe.suite_filters}};
        if (const Json& ci = dig(document_.tree, "/ci"); !ci.is_null()) lanes.front().ci = ci;
        const auto add_axis = [&](const std::string& variable, const Strings& values) {
            if (lanes.size() * values.size() > room)
                refuse("{}: the file makes more than {} lanes. Split it.", where, max_lanes);
            lanes = multiply(std::move(lanes), variable, values);
        };
        add_axis(provider_variable, recipe.choices.extract(provider_variable).mapped());
        for (const auto& [variable, values] : recipe.choices) add_axis(variable, values);
        std::erase_if(lanes, [&](const Lane& lane) { return is_excluded(lane, recipe); });
        if (lanes.empty())
            refuse("{}: `exclude` leaves the entry {} without a lane. Remove the entry, or exclude less.", where, name);
        for (Lane& lane : lanes)
            std::tie(lane.variables, lane.command, lane.setup, lane.teardown, lane.files) =
                std::tie(recipe.variables, recipe.command, recipe.setup, recipe.teardown, recipe.files);
        return lanes;
    }

    YamlDocument document_;
    mutable std::size_t listed_values_ = 0;
    mutable std::set<std::string> unused_exclusions_;  // their pointers
};

}  // namespace

Lanes parse_lanes(std::string_view text, const std::string& origin) {
    return LaneReader(read_one_yaml(text, origin)).read();
}

Lanes read_lanes(const fs::path& file) {
    if (!fs::is_regular_file(file)) refuse("{} is not a file. Name a lane file.", printable(file.string()));
    if (fs::file_size(file) > max_lane_file_size)
        refuse("{} is larger than {}. Is it a lane file?", file.string(), size_text(max_lane_file_size));
    return parse_lanes(read_file(file), file);
}

Lanes select_lanes(Lanes lanes, const Strings& wanted) {
    Strings names;
    for (const auto& lane : lanes) names.push_back(lane.name);
    std::set<std::string> chosen;
    for (const auto& word : wanted) {
        const auto matches = [&](const std::string& name) { return ::fnmatch(word.c_str(), name.c_str(), 0) == 0; };
        bool is_found = false;
        for (const auto& lane : lanes) {
            if (!word.empty() && !matches(lane.name) && (includes(names, word) || !matches(lane.entry))) continue;
            chosen.insert(lane.name);
            is_found = true;
        }
        if (!is_found)
            refuse("there is no lane \"{}\".{} The lanes are {}.", printable(word), suggestion(word, names),
                   join(names, ", "));
    }
    if (!wanted.empty()) std::erase_if(lanes, [&](const Lane& lane) { return !chosen.contains(lane.name); });
    return lanes;
}

}  // namespace kci
