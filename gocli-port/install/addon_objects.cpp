#include "install/addon_objects.hpp"

#include <fnmatch.h>

#include <set>

#include "base/error.hpp"

namespace kci {
namespace {

/// Calls `visit` for each value below `tree`, with the key of the nearest map around it.
template <typename Tree, typename Visit>
void walk(Tree& tree, const std::string& key, const Visit& visit) {
    visit(tree, key);
    if (!tree.is_structured()) return;
    for (auto& item : tree.items()) walk(item.value(), tree.is_array() ? key : item.key(), visit);
}

/// Definitions are skipped: they are most of the text, and only describe containers.
template <typename Objects, typename Visit>
void walk_objects(Objects& objects, const Visit& visit) {
    for (auto& object : objects) {
        if (text_at(object, "/kind") != "CustomResourceDefinition") walk(object, "", visit);
    }
}

bool is_container(const Json& value, const std::string& key) {
    return (key == "containers" || key == "initContainers") && value.is_object() && dig(value, "/image").is_string();
}

/// An operator is told of an image by a value of its own, or by a flag such as --sidecar=IMAGE.
std::size_t start_of_value(const std::string& text) { return text.starts_with('-') ? text.find('=') + 1 : 0; }

void rename_images(Json& objects, const std::map<std::string, std::string>& names) {
    walk_objects(objects, [&](Json& value, const std::string& key) {
        if (!value.is_string()) return;
        auto& text = value.get_ref<std::string&>();
        const auto start = start_of_value(text);
        // A bare word such as nginx is an image only where an image stands.
        const bool may_be_image = key == "image" || text.find_first_of("/:") != text.npos;
        if (const auto found = names.find(text.substr(start)); found != names.end() && may_be_image)
            text.replace(start, text.npos, found->second);
    });
}

bool all_named(const Json& list) {
    return list.is_array() && !list.empty() &&
           std::all_of(list.begin(), list.end(), [](const Json& item) { return item.contains("name"); });
}

/// A merge patch, in which lists of named items merge by name.
void merge_into(Json& target, const Json& patch) {
    if (patch.is_object()) {
        if (!target.is_object()) target = Json::object();
        for (const auto& item : patch.items()) {
            if (item.value().is_null()) {
                target.erase(item.key());
            } else {
                merge_into(target[item.key()], item.value());
            }
        }
    } else if (all_named(patch) && all_named(target)) {
        for (const auto& item : patch) {
            const auto same = std::find_if(target.begin(), target.end(),
                                           [&](const Json& other) { return other["name"] == item["name"]; });
            merge_into(same == target.end() ? target.emplace_back() : *same, item);
        }
    } else {
        target = patch;
    }
}

void apply_patch(Json& objects, const Json& entry) {
    const std::string kind = entry.at("kind"), name = text_at(entry, "/name"), where = entry.at("where");
    const auto is_target = [&](const Json& object) {
        return text_at(object, "/kind") == kind && (name.empty() || text_at(object, "/metadata/name") == name);
    };
    if (std::none_of(objects.begin(), objects.end(), is_target))
        refuse("{}: the manifests have no {} to patch. Correct its kind and name.", where, trim(kind + " " + name));
    if (!entry.contains("patch")) {
        std::erase_if(objects.get_ref<Json::array_t&>(), is_target);
        return;
    }
    for (auto& object : objects) {
        if (!is_target(object)) continue;
        try {
            if (entry["patch"].is_array()) object.patch_inplace(entry["patch"]);
        } catch (const Json::exception& error) {
            refuse("{}: the patch does not fit the {}: {}", where, trim(kind + " " + name), error.what());
        }
        if (entry["patch"].is_object()) merge_into(object, entry["patch"]);
    }
}

void move_to(Json& objects, const std::string& space) {
    std::set<std::string> accounts;
    for (auto& object : objects) {
        // The API server drops it again from a kind that has none.
        object["metadata"]["namespace"] = space;
        if (object["kind"] == "ServiceAccount") accounts.insert(text_at(object, "/metadata/name"));
    }
    walk_objects(objects, [&](Json& value, const std::string& key) {
        if (key == "subjects" && text_at(value, "/kind") == "ServiceAccount" &&
            accounts.contains(text_at(value, "/name")))
            value["namespace"] = space;
    });
}

}  // namespace

void customise(Json& objects, const Addon& addon) {
    if (!addon.moved_to.empty()) move_to(objects, addon.moved_to);
    for (const auto& entry : addon.patches) apply_patch(objects, entry);
    rename_images(objects, addon.replaced_images);
}

Strings images_of(const Json& objects, const Addon& addon) {
    std::set<std::string> images;
    Strings patterns;
    for (const auto& image : addon.images) {
        if (contains(image, "*")) {
            patterns.push_back(image);
        } else {
            images.insert(image);
        }
    }
    walk_objects(objects, [&](const Json& value, const std::string& key) {
        if (is_container(value, key)) images.insert(text_at(value, "/image"));
        if (!value.is_string()) return;
        const std::string& text = value.get_ref<const std::string&>();
        const std::string candidate = text.substr(start_of_value(text));
        for (const auto& pattern : patterns) {
            if (::fnmatch(pattern.c_str(), candidate.c_str(), 0) == 0) images.insert(candidate);
        }
    });
    return {images.begin(), images.end()};
}

void use_loaded_images(Json& objects, const std::map<std::string, std::string>& on_nodes) {
    walk_objects(objects, [&](Json& value, const std::string& key) {
        if (is_container(value, key) && on_nodes.contains(value["image"]) && value["imagePullPolicy"] != "Never")
            value["imagePullPolicy"] = "IfNotPresent";
    });
    rename_images(objects, on_nodes);
}

}  // namespace kci
