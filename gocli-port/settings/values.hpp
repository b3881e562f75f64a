#pragma once

#include "base/json.hpp"
#include "settings/key.hpp"

namespace kci {

/// The typed value of what a user typed, or a refusal that names `origin`, the value and what is accepted.
Json parse_value(const Setting& setting, std::string_view typed, std::string_view origin);

/// What the setting accepts, in words.
std::string accepted_values(const Setting& setting);
/// A typed value as a user would type it.
std::string value_text(const Setting& setting, const Json& value);

/// A list of names or paths. A comma that belongs to one has a backslash before it.
Strings split_list(const std::string& text);
std::string join_list(Strings items);

/// Whether a user's name for a cluster or snapshot can be a file name.
bool is_safe_name(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);
/// All units are powers of 1024. A number without one counts in `bare_unit`; 0 refuses it.
std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t bare_unit);
/// The members of a list such as 0-1,3.
std::optional<std::vector<int>> parse_cpu_list(std::string_view text);

}  // namespace kci
