#pragma once

#include <map>
#include <set>

#include "base/json.hpp"
#include "base/problems.hpp"
#include "base/secret.hpp"
#include "settings/arguments.hpp"
#include "settings/key.hpp"

namespace kci {

using Environment = std::map<std::string, std::string>;

Environment process_environment();

/// Commands that act on an existing cluster read only where it is, so a bad size never blocks `down`.
/// With `plan`, bad values wait for `make_request`, which reports them together with the problems that it finds.
enum class Scope { location, everything, plan };

/// A flag may give a bare minor, such as 1.34.
std::string provider_name(const std::string& typed);

/// The flags of the settings in a scope.
std::vector<Option> setting_options(Scope scope);

/// Validated values, by `Setting::id`. Only `secret` and `revealed_values` give one with its secrets in it.
class Settings {
  public:
    /// Later wins: defaults, variables, KUBEVIRT_PROVIDER_EXTRA_ARGS, flags.
    Settings(const Environment& environment, const Arguments& arguments, Scope scope);

    /// Null where a setting is unset and has no default. One whose value was refused throws `Problems::Noted`.
    [[nodiscard]] const Json& operator[](AnySetting key) const;
    /// Whether the user gave it, even if with its default value.
    [[nodiscard]] bool is_given(AnySetting key) const { return origins_.contains(key->id()); }
    [[nodiscard]] bool is_set(AnySetting key) const { return !(*this)[key].is_null(); }
    [[nodiscard]] bool on(BooleanSetting key) const { return (*this)[key] == true; }
    [[nodiscard]] int number(NumberSetting key) const { return (*this)[key].get<int>(); }
    [[nodiscard]] std::string text(TextSetting key) const { return scalar_text((*this)[key]); }
    [[nodiscard]] Secret secret(SecretSetting key) const;
    [[nodiscard]] std::vector<std::uint64_t> sizes(SizesSetting key) const;
    /// NAME=value, under the name that the user gave it.
    [[nodiscard]] std::string quote(AnySetting key) const;

    [[nodiscard]] const Json& values() const { return values_; }
    /// For the placeholders of the nodes' files.
    [[nodiscard]] Json revealed_values() const;
    /// The settings that shape a cluster and differ from their defaults, as text.
    [[nodiscard]] std::map<std::string, std::string> request() const;
    /// Those that `request` leaves out, because they may hold a secret.
    [[nodiscard]] std::map<std::string, Secret> secret_request() const;
    /// Gives a setting the value that a stored request has for it, as text. Empty text stands for its default.
    void inherit(const Setting& setting, const std::string& stored);

    [[nodiscard]] const Problems& problems() const { return problems_; }
    [[nodiscard]] const Strings& warnings() const { return warnings_; }
    /// The variable that gives this host's programs a proxy, if one is set.
    [[nodiscard]] const std::string& host_proxy_variable() const { return host_proxy_variable_; }

  private:
    void assign(const Setting& setting, const std::string& typed, const std::string& origin);
    void store(const Setting& setting, const std::string& typed, const std::string& origin);
    void assign_extra_arguments(Scope scope, std::optional<std::string>& prefix);
    void assign_flags(const Arguments& arguments);
    void check_roles();
    void check_spelling(const Environment& environment);

    Json values_ = Json::object(), defaults_;
    std::map<std::string, Secret> secrets_;  // the whole of each value that `values_` has in part
    std::map<std::string, std::string> origins_;
    std::set<std::string> refused_;
    Problems problems_;
    Strings warnings_;
    std::string host_proxy_variable_;
};

/// Both parts of a request as one, without its secrets.
std::map<std::string, std::string> shown_request(std::map<std::string, std::string> request,
                                                 const std::map<std::string, Secret>& secret_request);
/// For each setting that differs between two shown requests, a line that says how.
std::map<std::string, std::string> changes_between(const std::map<std::string, std::string>& was,
                                                   const std::map<std::string, std::string>& now);

}  // namespace kci
