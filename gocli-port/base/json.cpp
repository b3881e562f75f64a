#include "base/json.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {

const Json& dig(const Json& tree, const std::string& pointer) {
    static const Json missing;
    const Json::json_pointer path(pointer);
    return tree.contains(path) ? tree.at(path) : missing;
}

std::string text_at(const Json& tree, const std::string& pointer) { return scalar_text(dig(tree, pointer)); }

std::string pointer_to(const std::string& parent, const std::string& key) {
    return parent + (Json::json_pointer() / key).to_string();
}

Strings keys_of(const Json& map) {
    Strings keys;
    for (const auto& item : map.items()) keys.push_back(item.key());
    return keys;
}

std::string shown_pointer(const std::string& pointer) {
    Strings keys;
    for (Json::json_pointer at(pointer); !at.empty(); at.pop_back()) keys.insert(keys.begin(), at.back());
    return printable(join(keys, "/"));
}

std::string scalar_text(const Json& value) {
    if (value.is_null()) return {};
    return value.is_string() ? value.get<std::string>() : value.dump();
}

Json parse_json(std::string_view text, const std::string& origin) {
    Json tree = Json::parse(text, nullptr, false);
    if (tree.is_discarded()) fail("{} is not valid JSON: {}", origin, printable(text.substr(0, 80)));
    return tree;
}

std::string pretty(const Json& tree) { return tree.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace kci
