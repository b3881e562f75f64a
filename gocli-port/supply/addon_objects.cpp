#include "supply/addon_objects.hpp"

#include <fnmatch.h>
#include <re2/re2.h>

#include <set>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "documents/yaml.hpp"
#include "supply/package.hpp"
#include "system/process.hpp"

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

/// Where its tag or digest starts.
std::size_t end_of_name(const std::string& image) {
    return std::min(image.find_first_of(":@", image.rfind('/') + 1), image.size());
}

/// As in kustomize, a name without a tag stands for all. But nginx:80 is an address, unless an image stands there.
bool stands_for(const std::string& name, const std::string& image, bool is_an_image) {
    return image == name || ((is_an_image || contains(name, "/")) && image.substr(0, end_of_name(image)) == name);
}

/// kustomize changes only the images of containers. This does the same for an operator's flags and variables.
void replace_images(Json& objects, const Json& replacements) {
    walk_images(objects, [&](Json& value, const std::string& image, bool is_an_image) {
        for (const auto& entry : replacements.items()) {
            const std::string other = entry.value();
            if (stands_for(entry.key(), image, is_an_image))
                put_image(value, end_of_name(other) < other.size() ? other : other + image.substr(end_of_name(image)));
        }
    });
}

bool is_target(const Json& object, const Json& entry) {
    return text_at(object, "/kind") == entry.at("kind") &&
           (!entry.contains("name") || text_at(object, "/metadata/name") == entry["name"]);
}

Json kustomize_patch(const Json& entry) {
    Json target{{"kind", RE2::QuoteMeta(text_at(entry, "/kind"))}}, patch = entry.at("patch");
    if (entry.contains("name")) target["name"] = RE2::QuoteMeta(text_at(entry, "/name"));
    if (patch.is_object()) {
        // It must look like an object, although the target alone decides where it goes.
        patch["kind"] = entry.at("kind");
        patch["metadata"]["name"] = entry.value("name", "any");
    }
    return {{"target", target}, {"patch", patch.dump()}};
}

Json kustomize_image(const std::string& name, std::string replacement) {
    Json image{{"name", name}};
    const auto take = [&](const char* key, std::size_t separator) {
        if (separator == replacement.npos) return;
        image[key] = replacement.substr(separator + 1);
        replacement.resize(separator);
    };
    take("digest", replacement.find('@'));
    take("newTag", replacement.find(':', replacement.rfind('/') + 1));
    image["newName"] = replacement;
    return image;
}

/// kustomize refuses an object that is there twice. Of the two, the later one would have been applied last.
std::string without_repeats(const Json& objects) {
    std::map<Json, const Json*> last;
    const auto identity = [](const Json& object) {
        return Json{dig(object, "/apiVersion"), dig(object, "/kind"), text_at(object, "/metadata/namespace"),
                    dig(object, "/metadata/name")};
    };
    for (const auto& object : objects) last[identity(object)] = &object;
    std::string text;
    for (const auto& object : objects) text += last[identity(object)] == &object ? "---\n" + object.dump() + "\n" : "";
    return text;
}

Json kustomized(const Json& objects, const Json& customisation) {
    Json kustomization{{"resources", Strings{"objects.yaml"}}, {"sortOptions", {{"order", "fifo"}}}};
    if (const std::string space = text_at(customisation, "/namespace"); !space.empty())
        kustomization["namespace"] = space;
    for (const auto& entry : dig(customisation, "/patches")) {
        if (entry.contains("patch")) kustomization["patches"].push_back(kustomize_patch(entry));
    }
    for (const auto& image : dig(customisation, "/images").items())
        kustomization["images"].push_back(kustomize_image(image.key(), image.value()));

    const StagedDirectory folder(fs::temp_directory_path() / ("kci-kustomize-" + random_hex(16)));
    write_file(folder.path() / "kustomization.yaml", kustomization.dump(), 0600, Durability::cached);
    write_file(folder.path() / "objects.yaml", without_repeats(objects), 0600, Durability::cached);
    const Outcome outcome = run({.argv = {text_at(customisation, "/kubectl"), "kustomize", folder.path()}});
    if (outcome.status != 0) {
        refuse("its `namespace`, `patches` or `replaceImages` do not fit its objects. `kubectl kustomize` says:\n{}",
               indent(last_lines(outcome.err, 15)));
    }
    return parse_yaml_list(outcome.out, "what `kubectl kustomize` makes of it");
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
    for (const auto& entry : dig(customisation, "/patches")) {
        if (entry.contains("patch")) continue;
        std::erase_if(objects.get_ref<Json::array_t&>(), [&](const Json& object) { return is_target(object, entry); });
    }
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
    for (const auto& entry : addon.patches) {
        if (std::none_of(objects.begin(), objects.end(),
                         [&](const Json& object) { return is_target(object, entry); })) {
            refuse("{}: the manifests have no {} to patch. Correct its kind and name.", text_at(entry, "/where"),
                   trim(text_at(entry, "/kind") + " " + text_at(entry, "/name")));
        }
    }
    for (const auto& entry : addon.replaced_images) {
        bool found = false;
        const auto look = [&](const Json&, const std::string& image, bool is_an_image) {
            found |= stands_for(entry.first, image, is_an_image);
        };
        walk_images(objects, look);
        for (const auto& patch : addon.patches) walk_images(dig(patch, "/patch"), look);
        if (!found)
            refuse("the manifests name no image {}. Correct it under replaceImages, or take it out.",
                   printable(entry.first));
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
