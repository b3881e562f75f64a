#include "documents/schema.hpp"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/error.hpp"

namespace kci {
namespace {

std::string wanted_by(const Json& rule) {
    if (rule.contains("description")) return rule["description"];
    Strings choices;
    for (const auto& choice : dig(rule, "/enum")) {
        if (!scalar_text(choice).empty()) choices.push_back(scalar_text(choice));
    }
    if (!choices.empty()) return "one of " + join(choices, ", ");
    if (rule.contains("multipleOf"))
        return fmt::format("a whole number from {} to {}, without quotes", text_at(rule, "/minimum"),
                           text_at(rule, "/maximum"));
    static const Json by_type{{"boolean", "true or false, without quotes"},
                              {"integer", "a whole number, without quotes"},
                              {"number", "a number, without quotes"},
                              {"string", "text, in quotes if it looks like a number"},
                              {"array", "a list"},
                              {"object", "`key: value` lines"}};
    return by_type.value(text_at(rule, dig(rule, "/type").is_array() ? "/type/0" : "/type"), "another value");
}

}  // namespace

const Json& rule_for(const Json& parent, const std::string& key) {
    const Json& named = dig(parent, pointer_to("/properties", key));
    return named.is_null() ? dig(parent, parent.contains("items") ? "/items" : "/additionalProperties") : named;
}

void require_schema(const YamlDocument& document, const Json& schema) {
    using valijson::adapters::NlohmannJsonAdapter;
    valijson::Schema parsed;
    valijson::SchemaParser().populateSchema(NlohmannJsonAdapter(schema), parsed);
    valijson::ValidationResults results;
    if (valijson::Validator().validate(parsed, NlohmannJsonAdapter(document.tree), &results)) return;

    // The first error is the innermost. Its context is "<root>", and then each key in brackets.
    const Strings& context = results.begin()->context;
    Json::json_pointer at;
    const Json* rule = &schema;
    for (auto step = context.begin() + 1; step != context.end(); ++step) {
        at /= step->substr(1, step->size() - 2);
        rule = &rule_for(*rule, at.back());
    }
    const std::string pointer = at.to_string();
    if (dig(*rule, "/additionalProperties") == false)
        require_keys(document, pointer, keys_of(dig(*rule, "/properties")));
    const Json& value = dig(document.tree, pointer);
    for (const std::string key : dig(*rule, "/required")) {
        if (!value.is_object() || value.contains(key)) continue;
        refuse("{}: {} is missing. Give {}.", document.where(pointer), shown_pointer((at / key).to_string()),
               wanted_by(rule_for(*rule, key)));
    }
    refuse("{}: {} is {}. Give {}.", document.where(pointer), at.empty() ? "the file" : shown_pointer(pointer),
           printable(value.dump()), wanted_by(*rule));
}

}  // namespace kci
