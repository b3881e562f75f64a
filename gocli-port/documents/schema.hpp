#pragma once

#include "documents/yaml.hpp"

namespace kci {

/// Refuses a document that breaks a JSON Schema, with the file, the line, the value and what to give instead.
/// That remedy is the `description` of the rule that failed, or else follows from its `enum` or its first `type`.
/// Rules are found through `properties`, `additionalProperties` and `items`, so share them by YAML anchors, not `$ref`.
void require_schema(const YamlDocument& document, const Json& schema);

/// The rule for a member of a map, or for an item of a list. Null if there is none.
const Json& rule_for(const Json& parent, const std::string& key);

}  // namespace kci
