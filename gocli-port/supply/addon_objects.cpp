#include "supply/addon_objects.hpp"

#include <fnmatch.h>

#include <set>

#include "base/error.hpp"
#include "supply/kustomize.hpp"
#include "supply/object_walk.hpp"
#include "supply/package.hpp"

namespace kci {
namespace {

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

/// Calls `visit` with each text that may name an image, and with where in it the name starts.
template <typename Objects, typename Visit>
void walk_images(Objects& objects, const Visit& visit) {
    walk_objects(objects, [&](auto& value, const std::string& key) {
        if (!value.is_string()) return;
        const std::string text = value;
        const std::string image = text.substr(start_of_value(text));
        // A bare word such as nginx is an image only where an image stands.
        if (key == "image" || image.find_first_of("/:") != image.npos) visit(value, image, key == "image");
    });
}

void put_image(Json& value, const std::string& image) {
    auto& text = value.get_ref<std::string&>();
    text.replace(start_of_value(text), text.npos, image);
}

/// The keys of `replaceImages` that stand for an image, the weaker first. As in kustomize, a name without a tag stands
/// for all. But nginx:80 is an address, unless an image stands there.
Strings keys_for(const std::string& image, bool is_an_image) {
    return is_an_image || contains(untagged(image), "/") ? Strings{untagged(image), image} : Strings{image};
}

/// kustomize changes only the images of containers. This does the same for an operator's flags and variables.
void replace_images(Json& objects, const Json& replacements) {
    walk_images(objects, [&](Json& value, const std::string& image, bool is_an_image) {
        for (const auto& key : keys_for(image, is_an_image)) {
            if (!replacements.contains(key)) continue;
            const std::string other = replacements.at(key);
            put_image(value, untagged(other) != other ? other : other + image.substr(untagged(image).size()));
        }
    });
}

}  // namespace

Json customisation_of(const Addon& addon, const std::function<fs::path()>& kubectl) {
    if (addon.moved_to.empty() && addon.patches.empty() && addon.replaced_images.empty()) return Json::object();
    return {{"kubectl", kubectl()},
            {"namespace", addon.moved_to},
            {"patches", addon.patches},
            {"images", addon.replaced_images}};
}

void use_loaded_images(Json& customisation, const std::map<std::string, std::string>& on_nodes) {
    if (!on_nodes.empty()) customisation["loaded"] = on_nodes;
}

Json customised(Json objects, const Json& customisation) {
    const Json& patches = dig(customisation, "/patches");
    std::erase_if(objects.get_ref<Json::array_t&>(), [&, index = PatchIndex(patches)](const Json& object) {
        const auto own = index.of(object);
        return std::any_of(own.begin(), own.end(),
                           [&](std::size_t place) { return !patches[place].contains("patch"); });
    });
    if (customisation.contains("kubectl") && !objects.empty()) objects = kustomized(objects, customisation);
    replace_images(objects, dig(customisation, "/images"));
    for (auto& object : objects) {
        // Helm would delete the user's own objects with it.
        if (customisation.contains("for_helm") && holds_others(object))
            object["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep";
    }

    const Json& loaded = dig(customisation, "/loaded");
    walk_objects(objects, [&](Json& value, const std::string& key) {
        if (is_container(value, key) && loaded.contains(text_at(value, "/image")) &&
            value["imagePullPolicy"] != "Never")
            value["imagePullPolicy"] = "IfNotPresent";
    });
    walk_images(objects, [&](Json& value, const std::string& image, bool) {
        if (loaded.contains(image)) put_image(value, loaded[image]);
    });
    return objects;
}

void require_matches(const Json& objects, const Addon& addon) {
    const PatchIndex index(addon.patches);
    std::vector<bool> used(addon.patches.size());
    for (const auto& object : objects) {
        for (const auto place : index.of(object)) used[place] = true;
    }
    if (const auto idle = std::find(used.begin(), used.end(), false); idle != used.end()) {
        const Json& entry = addon.patches[idle - used.begin()];
        refuse("{}: the manifests have no {} to patch. Correct its kind and name.", text_at(entry, "/where"),
               trim(text_at(entry, "/kind") + " " + text_at(entry, "/name")));
    }
    auto unmatched = addon.replaced_images;
    const auto look = [&](const Json&, const std::string& image, bool is_an_image) {
        for (const auto& key : keys_for(image, is_an_image)) unmatched.erase(key);
    };
    walk_images(objects, look);
    for (const auto& patch : addon.patches) walk_images(dig(patch, "/patch"), look);
    if (!unmatched.empty()) {
        refuse("the manifests name no image {}. Correct it under replaceImages, or take it out.",
               printable(unmatched.begin()->first));
    }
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

}  // namespace kci
