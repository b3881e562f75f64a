#include "documents/objects.hpp"

#include "base/error.hpp"

namespace kci {
namespace {

void add_objects(Json& objects, Json object, const std::string& where) {
    const std::string kind = text_at(object, "/kind");
    const Json& items = dig(object, "/items");
    if (kind == "List" || (kind.ends_with("List") && object.contains("items") && !items.is_object())) {
        for (Json& item : object["items"]) {
            // The API server writes the items of a RoleList without their type, and kubectl takes it from the list.
            if (item.is_object() && kind != "List" && !item.contains("kind") && !item.contains("apiVersion"))
                item.update({{"kind", kind.substr(0, kind.rfind("List"))}, {"apiVersion", dig(object, "/apiVersion")}});
            add_objects(objects, std::move(item), where);
        }
        return;
    }
    for (const std::string field : {"/apiVersion", "/kind", "/metadata/name"}) {
        if (text_at(object, field).empty())
            refuse("{}: this is not a Kubernetes object: it has no {}.", where, shown_pointer(field));
    }
    objects.push_back(std::move(object));
}

}  // namespace

Json read_manifests(std::string_view text, const std::string& origin, YamlBudget* budget) {
    Json objects = Json::array();
    for (auto& document : read_yaml(text, origin, budget))
        add_objects(objects, std::move(document.tree), document.where(""));
    return objects;
}

}  // namespace kci
