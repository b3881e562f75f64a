#include "plan/feature.hpp"

#include "base/files.hpp"
#include "base/problems.hpp"
#include "plan/conditions.hpp"
#include "plan/dropin_text.hpp"
#include "plan/feature_check.hpp"
#include "plan/foreign_file.hpp"
#include "plan/kubelet_fields.hpp"

namespace kci {
namespace {

/// Null stands for an unset placeholder, and is skipped. Typed out, it is a value that someone forgot.
void require_values(const YamlDocument& document) {
    Strings collections{"/featureGates", "/node/kernelArguments", "/node/modules", "/node/sysctls"};
    if (document.tree.contains("kind")) collections.emplace_back("");
    for (const auto& entry : component_sections) {
        for (const char* key : {"/flags", "/featureGates", "/runtimeConfig", "/mounts"})
            collections.push_back("/" + entry.second + key);
    }
    for (const auto& collection : collections) {
        for (const auto& item : dig(document.tree, collection).items()) {
            const std::string pointer = (Json::json_pointer(collection) / item.key()).to_string();
            if (item.value().is_null())
                refuse("{}: {} has no value. Give one, or remove the line.", document.where(pointer),
                       shown_pointer(pointer));
        }
    }
}

/// Workers run no control plane, and all nodes share one kernel command line.
void require_fit_for_workers(const YamlDocument& document) {
    for (const std::string part :
         {"/apiServer", "/controllerManager", "/scheduler", "/etcd", "/node/kernelArguments"}) {
        if (dig(document.tree, part).is_null()) continue;
        refuse("{}: {} cannot be for workers only. Move it to a feature without workersOnly.", document.where(part),
               part.substr(1));
    }
}

class FeatureReader {
  public:
    FeatureReader(const Json& variables, Strings& warnings) : variables_(variables), warnings_(warnings) {}

    std::optional<Feature> read(const std::string& name, const FileTree& files, const std::string& folder) {
        if (budget_.spent()) throw Problems::Noted();
        Feature feature{.name = name, .folder = folder};
        for (const auto& [path, content] : files) add(feature, path, content, folder + path);
        for (const auto& document : feature.settings) {
            if (!conditions_hold(document, "/when", variables_)) return std::nullopt;
            feature.yields |= dig(document.tree, "/defaults") == true;
            feature.workers_only |= dig(document.tree, "/workersOnly") == true;
        }
        if (feature.workers_only)
            std::for_each(feature.settings.begin(), feature.settings.end(), require_fit_for_workers);
        return feature;
    }

  private:
    void add(Feature& feature, const fs::path& path, const std::string& content, const std::string& origin) {
        throw_if_interrupted();
        const std::string suffix = lower(path.extension().string());
        const bool guest_file = path.string().starts_with("files/");
        if (guest_file || path == "boot.sh") {
            if (!is_utf8(content))
                refuse("{}:1: the file is not UTF-8 text. Copy binary files with `kci scp`.", origin);
            const std::string text = fill_dropin_file(unix_text(content), origin, variables_, warnings_, budget_);
            if (guest_file) {
                if (path.string().starts_with("files" + kubelet_dropin_folder) && path.extension() == ".conf") {
                    require_not_foreign(text, origin);
                    check_kubelet_dropin(read_dropin_yaml(text, origin, &budget_), warnings_);
                }
                feature.files[path.string().substr(path.string().find('/'))] = text;
            } else {
                if (trim(content).empty()) refuse("{}:1: the file is empty. Fill it or delete it.", origin);
                feature.boot_script = text.starts_with("#!") ? text : "#!/bin/sh\nset -e\n" + text;
            }
        } else if (includes(Strings{".conf", ".yaml", ".yml", ".json"}, suffix)) {
            if (suffix == ".conf") require_not_foreign(content, origin);
            add_document(feature, path, read_dropin_yaml(content, origin, &budget_), suffix == ".conf");
        } else if (suffix != ".md") {
            refuse(
                "{}:1: kci does not know what this file is. A feature holds *.conf, *.yaml, boot.sh and files/. Rename "
                "or remove it.",
                origin);
        }
    }

    void add_document(Feature& feature, const fs::path& path, YamlDocument document, bool for_kubelet) {
        require_values(document);
        document.tree = fill_dropin_yaml(document, variables_, warnings_, budget_);
        if (!for_kubelet && !document.tree.contains("kind") && !document.tree.contains("apiVersion")) {
            check_feature_settings(document, variables_, warnings_);
            feature.settings.push_back(std::move(document));
            return;
        }
        check_kubelet_dropin(document, warnings_);
        const fs::path name = path.stem().extension() == ".conf" ? path.stem() : path.stem() += ".conf";
        if (const auto twin = feature.kubelet_dropins.find(name); twin != feature.kubelet_dropins.end()) {
            refuse("{}:1: {} has the same name. Rename one.", document.origin, twin->second.origin);
        }
        feature.kubelet_dropins.emplace(name, std::move(document));
    }

    const Json& variables_;
    Strings& warnings_;
    YamlBudget budget_;
};

}  // namespace

std::vector<Feature> read_features(const FileTree& tree, const std::string& origin, const Json& variables,
                                   Strings& warnings, const std::string& loose_name) {
    std::map<std::string, FileTree> folders;
    for (const auto& [path, content] : tree) {
        const auto slash = path.starts_with("files/") ? path.npos : path.find('/');
        folders[slash == path.npos ? "" : path.substr(0, slash)][path.substr(slash + 1)] = content;
    }
    FeatureReader reader(variables, warnings);
    std::vector<Feature> features;
    Problems problems;
    for (const auto& entry : folders) {
        problems.check([&] {
            const auto& [folder, files] = entry;
            auto feature = folder.empty() ? reader.read(loose_name, files, origin + "/")
                                          : reader.read(folder, files, fmt::format("{}/{}/", origin, folder));
            if (feature) features.push_back(std::move(*feature));
        });
    }
    problems.require_none();
    return features;
}

}  // namespace kci
