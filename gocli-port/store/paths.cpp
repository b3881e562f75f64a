#include "store/paths.hpp"

#include <sys/stat.h>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

fs::path folder_for(const Settings& settings, const Environment& environment, TextSetting setting,
                    const std::string& xdg, const char* under_home) {
    if (settings.is_set(setting)) return settings.text(setting);
    if (environment.contains(xdg) && environment.at(xdg).starts_with('/')) return fs::path(environment.at(xdg)) / "kci";
    if (!environment.contains("HOME") || environment.at("HOME").empty())
        refuse("HOME is not set. Set it, or set {}.", setting->id());
    return fs::absolute(environment.at("HOME")) / under_home / "kci";
}

ClusterLocation scoped(const Folders& folders, const std::string& name, const fs::path& config_path) {
    const std::string scope = fs::weakly_canonical(config_path);
    return {name, scope, {folders.clusters() / fmt::format("{}@{}", name, sha256(scope).substr(0, 8))}};
}

}  // namespace

Folders user_folders(const Settings& settings, const Environment& environment) {
    return {folder_for(settings, environment, "KUBEVIRTCI_STATE_DIR", "XDG_STATE_HOME", ".local/state"),
            folder_for(settings, environment, "KUBEVIRTCI_CACHE_DIR", "XDG_CACHE_HOME", ".cache")};
}

fs::path ClusterPaths::node(int number) const { return root / node_name(number); }

std::uint64_t ClusterPaths::own_bytes() const {
    std::uint64_t bytes = 0;
    std::map<ino_t, nlink_t> names;
    std::error_code changed;
    for (fs::recursive_directory_iterator at(root, changed), end; at != end; at.increment(changed)) {
        if (struct stat file{}; ::lstat(at->path().c_str(), &file) == 0 && ++names[file.st_ino] == file.st_nlink)
            bytes += file.st_blocks * S_BLKSIZE;
    }
    return bytes;
}

std::vector<ClusterPaths> all_clusters(const fs::path& clusters_folder) {
    std::vector<ClusterPaths> clusters;
    for (const auto& folder : list_directory(clusters_folder)) {
        if (folder.extension() != StagedDirectory::suffix && fs::is_directory(folder) &&
            fs::exists(ClusterPaths{folder}.record()))
            clusters.push_back({folder});
    }
    return clusters;
}

ClusterLocation sibling_of(const ClusterLocation& location, const std::string& name) {
    const std::string scope_suffix = location.paths.root.filename().string().substr(location.name.size());
    return {name, location.config_path, {location.paths.root.parent_path() / (name + scope_suffix)}};
}

Strings clusters_in_scope(const Folders& folders, const fs::path& config_path) {
    const std::string suffix = scoped(folders, "", config_path).paths.root.filename();
    Strings names;
    for (const auto& folder : list_directory(folders.clusters())) {
        const std::string name = folder.filename();
        if (name.ends_with(suffix)) names.push_back(name.substr(0, name.size() - suffix.size()));
    }
    return names;
}

ClusterLocation locate_cluster(const Settings& settings, const Folders& folders, const std::vector<fs::path>& places) {
    const std::string name =
        settings.is_set("KUBEVIRTCI_PREFIX") ? settings.text("KUBEVIRTCI_PREFIX") : settings.text("KUBEVIRT_PROVIDER");
    if (settings.is_set("KUBEVIRTCI_CONFIG_PATH"))
        return scoped(folders, name, settings.text("KUBEVIRTCI_CONFIG_PATH"));
    ClusterLocation plain{name, "", {folders.clusters() / name}};
    if (fs::exists(plain.paths.root)) return plain;
    for (const auto& place : places) {
        std::error_code unreadable;
        if (!fs::is_directory(place / "_ci-configs", unreadable)) continue;
        if (auto location = scoped(folders, name, place / "_ci-configs"); fs::exists(location.paths.root))
            return location;
    }
    return plain;
}

DownloadSource download_source(const Settings& settings, const Folders& folders) {
    return {folders.downloads(), settings.secret("KUBEVIRTCI_MIRROR"), settings.on("KUBEVIRTCI_OFFLINE")};
}

}  // namespace kci
