#include "plan/addon.hpp"

#include "base/digest.hpp"
#include "contract/names.hpp"
#include "documents/objects.hpp"
#include "documents/schema.hpp"
#include "model/device.hpp"
#include "model/driver_source.hpp"
#include "plan/conditions.hpp"
#include "plan/dropin_text.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

const std::string addon_file = "addon.yaml", node_folder = "node/";

void require_addon_schema(const YamlDocument& document) {
    require_schema(document, render_template("schemas/addon.yaml").front());
}

Strings strings_at(const Json& tree, const std::string& pointer) {
    Strings strings;
    for (const auto& item : dig(tree, pointer)) strings.push_back(scalar_text(item));
    return strings;
}

/// The entries of a list whose `when` and `unless` let them stay, each with `where` it stands.
Json applicable(const YamlDocument& document, const std::string& list, const Json& variables) {
    Json kept = Json::array();
    for (const auto& item : dig(document.tree, list).items()) {
        const std::string at = list + "/" + item.key();
        const bool wanted = conditions_hold(document, at + "/when", variables);
        const bool unwanted = item.value().contains("unless") && conditions_hold(document, at + "/unless", variables);
        if (wanted && !unwanted) kept.emplace_back(item.value())["where"] = document.where(at);
    }
    return kept;
}

std::vector<AddonSource> read_sources(const AddonFolder& folder, const YamlDocument& document, const Json& variables) {
    std::vector<AddonSource> sources;
    const std::string base = text_at(document.tree, "/baseUrl");
    for (const auto& entry : applicable(document, "/manifests", variables)) {
        std::string url = entry.at("url");
        const bool is_chart = entry.contains("chart");
        const bool is_path = url.starts_with("./") || url.starts_with("../") || url.starts_with('/');
        if (is_chart && !contains(url, "://") && (is_path || base.empty())) {
            if (entry.contains("sha256"))
                refuse("{}: a chart on this host takes no sha256. Take it out.", text_at(entry, "/where"));
            sources.push_back({(fs::path(folder.origin) / url).lexically_normal(), "", entry["chart"]});
            continue;
        }
        if (!contains(url, "://") && !base.empty()) url = base + (base.ends_with('/') ? "" : "/") + url;
        if (!url.starts_with("https://") && !url.starts_with("http://") && !(is_chart && url.starts_with(oci_scheme))) {
            refuse(
                "{}: \"{}\" is not an http:// or https:// address. Give one, or set baseUrl. A manifest in the "
                "add-on's folder needs no entry, and a chart needs the key `chart`.",
                text_at(entry, "/where"), printable(url));
        }
        sources.push_back({url, lower(text_at(entry, "/sha256")), dig(entry, "/chart")});
    }
    return sources;
}

Json read_patches(const YamlDocument& document, const Json& variables) {
    Json patches = applicable(document, "/patches", variables);
    for (const auto& entry : patches) {
        if (entry.contains("patch") == (dig(entry, "/remove") == true))
            refuse("{}: give either `patch` or `remove: true`.", text_at(entry, "/where"));
    }
    return patches;
}

Json read_ready(const YamlDocument& document, const Json& variables) {
    Json objects = Json::array();
    for (const auto& entry : applicable(document, "/ready", variables)) {
        Json& object = objects.emplace_back(Json{{"apiVersion", entry.at("apiVersion")}, {"kind", entry.at("kind")}});
        object["metadata"] = {{"name", entry.at("name")}, {"namespace", text_at(entry, "/namespace")}};
        for (const char* key : {"condition", "status"}) {
            if (entry.contains(key)) object[key] = entry[key];
        }
    }
    return objects;
}

std::vector<std::uint64_t> read_disks(const YamlDocument& document) {
    std::vector<std::uint64_t> sizes;
    for (const auto& item : dig(document.tree, "/requires/disks").items()) {
        const std::string origin = document.where("/requires/disks/" + item.key()) + ": the disk";
        sizes.push_back(parse_value(disk_size_setting, scalar_text(item.value()), origin));
    }
    return sizes;
}

/// Whether an entry names it or a folder above it as a chart, whatever that entry's conditions.
bool is_of_a_chart(const YamlDocument& document, const std::string& path) {
    const Json& entries = dig(document.tree, "/manifests");
    return std::any_of(entries.begin(), entries.end(), [&](const Json& entry) {
        const std::string chart = (fs::path(text_at(entry, "/url")) / "").lexically_normal();
        return entry.contains("chart") && (path + "/").starts_with(chart);
    });
}

void read_other_files(const AddonFolder& folder, const YamlDocument& document, const Json& variables, Addon& addon,
                      Strings& warnings) {
    FileTree node;
    YamlBudget budget;
    for (const auto& [path, content] : folder.files) {
        const std::string origin = folder.origin + "/" + path, suffix = lower(fs::path(path).extension().string());
        if (is_of_a_chart(document, path)) continue;
        if (path.starts_with(node_folder)) {
            node[path.substr(node_folder.size())] = content;
        } else if (includes(Strings{".yaml", ".yml", ".json"}, suffix)) {
            if (path == addon_file) continue;
            for (auto& object : read_manifests(content, origin, &budget)) addon.resources.push_back(std::move(object));
        } else if (suffix != ".md") {
            refuse(
                "{}:1: kci does not know what this file is. An add-on holds addon.yaml, manifests and node/. Rename or "
                "remove it.",
                origin);
        }
    }
    addon.features = read_features(node, folder.origin + "/node", variables, warnings, "addon-" + folder.name);
}

void add_digests(Addon& addon) {
    Json on_node = addon.disks;
    for (const auto& feature : addon.features) {
        on_node.push_back(Json{feature.files, feature.boot_script});
        for (const auto& document : feature.settings) on_node.push_back(document.tree);
        for (const auto& entry : feature.kubelet_dropins) on_node.push_back(entry.second.tree);
    }
    if (!on_node.empty()) addon.node_digest = short_digest(on_node.dump());

    Json all{addon.name,   addon.modules, addon.resources, addon.moved_to, addon.replaced_images,
             addon.images, addon.ready,   on_node};
    for (const auto& source : addon.sources) all.push_back(Json{source.url, source.sha256, source.chart});
    for (Json patch : addon.patches) {
        patch.erase("where");
        all.push_back(std::move(patch));
    }
    // Since Helm and kustomize do the work, the same description can have another result.
    const bool has_chart =
        std::any_of(addon.sources.begin(), addon.sources.end(), [](const auto& one) { return !one.chart.is_null(); });
    if (has_chart || !addon.patches.empty() || !addon.replaced_images.empty() || !addon.moved_to.empty())
        all.push_back("upstream");
    addon.digest = short_digest(all.dump());
}

}  // namespace

std::vector<AddonFolder> built_in_addons() {
    std::vector<AddonFolder> folders;
    for (const auto& file : embedded_tree("templates/addons")) {
        const fs::path path = file.first;
        if (path.filename() != addon_file) continue;
        const std::string name = path.parent_path(), origin = "templates/addons/" + name;
        folders.push_back({name, origin, embedded_tree(origin)});
    }
    return folders;
}

YamlDocument read_addon_file(const AddonFolder& folder) {
    if (!folder.files.contains(addon_file))
        refuse("{} has no {}. Write one that starts with the line `version: 1`.", folder.origin, addon_file);
    YamlDocument document = read_dropin_yaml(folder.files.at(addon_file), folder.origin + "/" + addon_file);
    // The built-in ones are checked by a test, and not at every start.
    if (folder.own) require_addon_schema(document);
    return document;
}

Addon make_addon(const AddonFolder& folder, YamlDocument document, Json variables, int first_disk, Strings& warnings) {
    Addon addon{.name = folder.name, .own = folder.own, .disks = read_disks(document), .first_disk = first_disk};
    addon.release = substitute_text(text_at(document.tree, "/release"), variables);
    variables["release"] = addon.release;
    for (int disk = 0; disk < std::ssize(addon.disks); ++disk)
        variables[fmt::format("disk{}", disk)] =
            "/dev/disk/by-id/virtio-" + device_name(addon_disk_kind, first_disk + disk);
    YamlBudget budget;
    const Json& tree = document.tree = fill_dropin_yaml(document, variables, warnings, budget);
    if (folder.own) require_addon_schema(document);  // a placeholder may have brought another type

    addon.title = tree.contains("title") ? text_at(tree, "/title") : folder.name;
    addon.after = addon.needs = strings_at(tree, "/requires/addons");
    append(addon.after, strings_at(tree, "/after"));
    addon.modules = strings_at(tree, "/requires/modules");
    addon.sources = read_sources(folder, document, variables);
    addon.moved_to = text_at(tree, "/namespace");
    addon.patches = read_patches(document, variables);
    for (const auto& item : dig(tree, "/replaceImages").items())
        addon.replaced_images[item.key()] = scalar_text(item.value());
    addon.images = strings_at(tree, "/images");
    addon.ready = read_ready(document, variables);
    read_other_files(folder, document, variables, addon, warnings);
    add_digests(addon);
    return addon;
}

}  // namespace kci
