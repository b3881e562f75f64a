#include "documents/objects.hpp"

#include "base/error.hpp"
#include "documents/yaml.hpp"

namespace kci {

Json read_manifests(std::string_view text, const std::string& origin) {
    Json objects = Json::array();
    for (const auto& document : read_yaml(text, origin)) {
        const std::string kind = text_at(document.tree, "/kind");
        const bool is_list = kind == "List" || (kind.ends_with("List") && dig(document.tree, "/items").is_array());
        for (const auto& object : is_list ? dig(document.tree, "/items") : Json::array({document.tree})) {
            for (const std::string field : {"/apiVersion", "/kind", "/metadata/name"}) {
                if (text_at(object, field).empty())
                    refuse("{}: this is not a Kubernetes object: it has no {}.", document.where(""), field.substr(1));
            }
            objects.push_back(object);
        }
    }
    return objects;
}

}  // namespace kci
