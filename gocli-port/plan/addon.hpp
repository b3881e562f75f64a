#pragma once

#include "plan/feature.hpp"

namespace kci {

/// The files of one add-on. docs/addons.md describes them.
struct AddonFolder {
    std::string name;
    std::string origin;  // for messages
    FileTree files;
    bool own = false;  // a user's, so it may change between two runs of one kci
};

std::vector<AddonFolder> built_in_addons();

/// A file of an add-on's release.
struct AddonSource {
    std::string url;     // or the path of a chart on this host
    std::string sha256;  // empty if it is unpinned
    Json chart;          // {name, path, namespace, values}, if it holds a Helm chart

    [[nodiscard]] bool is_local() const { return !contains(url, "://"); }
};

/// An add-on as one cluster gets it: checked, with its placeholders filled and its conditions decided.
struct Addon {
    std::string name, title, release;
    bool own = false;
    Strings needs;  // the add-ons that it brings in
    Strings after;  // those that must be ready before it starts, which include the ones that it needs
    Strings modules;
    std::vector<std::uint64_t> disks;
    int first_disk = 0;  // its number among those of all add-ons
    std::vector<Feature> features;

    std::vector<AddonSource> sources;
    Json resources = Json::array();  // the folder's own objects
    std::string moved_to;            // a namespace
    Json patches = Json::array();    // each also says `where` it stands
    std::map<std::string, std::string> replaced_images;
    Strings images;  // names and patterns
    Json ready = Json::array();

    std::string digest;       // of all that is installed
    std::string node_digest;  // of what only a new node can get; empty if there is no such thing

    [[nodiscard]] bool pinned() const {
        return std::none_of(sources.begin(), sources.end(), [](const auto& source) { return source.sha256.empty(); });
    }
};

/// addon.yaml, checked against its schema.
YamlDocument read_addon_file(const AddonFolder& folder);
/// `first_disk` is the number of disks that earlier add-ons have asked for.
Addon make_addon(const AddonFolder& folder, YamlDocument document, Json variables, int first_disk, Strings& warnings);

}  // namespace kci
