#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kci {

/// The one tree type: JSON and YAML are both read into it and written from it.
using Json = nlohmann::json;

/// The value at a JSON pointer, or null. Null iterates as an empty list.
const Json& dig(const Json& tree, const std::string& pointer);
std::string text_at(const Json& tree, const std::string& pointer);

std::string pointer_to(const std::string& parent, const std::string& key);
std::vector<std::string> keys_of(const Json& map);
/// The keys of a JSON pointer as they were typed, for a message.
std::string shown_pointer(const std::string& pointer);

/// A scalar as it would stand on a command line.
std::string scalar_text(const Json& value);

Json parse_json(std::string_view text, const std::string& origin);
std::string pretty(const Json& tree);

}  // namespace kci
