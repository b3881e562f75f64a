#include "plan/merge.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "plan/node_files.hpp"

namespace kci {
namespace {

using Pointer = Json::json_pointer;

const std::string kubelet_api = "kubelet.config.k8s.io/v1beta1", kubelet_kind = "KubeletConfiguration";

/// A tree that remembers who set each value.
class Ledger {
  public:
    void set(const Pointer& at, const Json& value, const Feature& feature, const std::string& source) {
        if (const auto earlier = owners_.find(at.to_string());
            earlier != owners_.end() && earlier->second.feature != &feature) {
            const Owner& owner = earlier->second;
            if (feature.yields) return;
            if (!owner.feature->yields && tree[at] != value) {
                refuse("{} sets {} to {}, but {} sets it to {}. Change or remove one of them.", owner.source, at.back(),
                       printable(scalar_text(tree[at])), source, printable(scalar_text(value)));
            }
        }
        owners_[at.to_string()] = {&feature, source};
        tree[at] = value;
    }

    /// Sets each leaf below `from`. A list is one leaf, as it is to the kubelet.
    void set_leaves(const Pointer& at, const YamlDocument& document, const Pointer& from, const Feature& feature) {
        const Json& value = dig(document.tree, from.to_string());
        if (value.is_object()) {
            if (owners_.contains(at.to_string()))
                set(at, value, feature, document.where(from.to_string()));  // was no map
            if (!tree[at].is_object()) tree[at] = Json::object();           // or a numeric key would make it a list
            for (const auto& item : value.items()) set_leaves(at / item.key(), document, from / item.key(), feature);
        } else if (!value.is_null()) {
            set(at, value, feature, document.lines.empty() ? document.origin : document.where(from.to_string()));
        }
    }

    [[nodiscard]] const std::string& source(const Pointer& at) const { return owners_.at(at.to_string()).source; }

    Json tree{{"kubeletFields", Json::object()}};

  private:
    struct Owner {
        const Feature* feature;
        std::string source;
    };
    std::map<std::string, Owner> owners_;
};

/// A file for the node, and the file of a feature that it comes from.
struct PlacedFile {
    const Feature* feature;
    std::string source, content;

    [[nodiscard]] std::string owner() const { return fmt::format("the feature {} ({})", feature->name, source); }
};
using PlacedFiles = std::map<std::string, PlacedFile>;

/// The entry at `path`, below it, or at one of its folders.
template <typename Files>
auto find_overlap(const Files& files, const std::string& path) {
    return std::find_if(files.begin(), files.end(), [&](const auto& other) {
        return (path + "/").starts_with(other.first + "/") || other.first.starts_with(path + "/");
    });
}

/// Only a default gives way. Any other file that would be lost is refused.
void place_file(PlacedFiles& files, const std::string& path, PlacedFile file) {
    if (const auto reserved = find_overlap(reserved_node_files, path);
        reserved != reserved_node_files.end() && (reserved->first != path || !reserved->second.empty())) {
        refuse(
            "{} writes {}, but kci writes {} itself. {}", file.owner(), path, reserved->first,
            reserved->first == path ? reserved->second : "One path cannot be both a file and a folder. Rename yours.");
    }
    if (const auto other = find_overlap(files, path); other != files.end()) {
        const PlacedFile& earlier = other->second;
        if (other->first != path) {
            refuse("{} writes {}, but {} writes {}. One path cannot be both a file and a folder. Rename one of them.",
                   earlier.owner(), other->first, file.owner(), path);
        }
        if (file.feature->yields && earlier.feature != file.feature) return;
        if ((!earlier.feature->yields || earlier.feature == file.feature) && earlier.content != file.content)
            refuse("{} and {} both write {}. Rename or remove one of them.", earlier.owner(), file.owner(), path);
    }
    files.insert_or_assign(path, std::move(file));
}

std::string assignments(const Json& map, std::string_view separator) {
    Strings pairs;
    for (const auto& item : map.items()) pairs.push_back(item.key() + "=" + scalar_text(item.value()));
    return join(pairs, separator);
}

/// Less the values that lost to another, so that the order of the kubelet's files never decides.
Json winners(const Json& dropin, const Json& merged) {
    Json kept = Json::object();
    for (const auto& item : dropin.items()) {
        const Json& winner = dig(merged, (Pointer() / item.key()).to_string());
        if (item.value().is_object()) {
            kept[item.key()] = winners(item.value(), winner);
        } else if (!item.value().is_null() && item.value() == winner) {
            kept[item.key()] = winner;
        }
    }
    return kept;
}

class Merger {
  public:
    void add(const Feature& feature) {
        throw_if_interrupted();
        for (const auto& document : feature.settings) add_settings(feature, document);
        for (const auto& [name, document] : feature.kubelet_dropins) {
            for (const auto& field : document.tree.items()) {
                const Pointer at = Pointer() / field.key();
                ledger_.set_leaves(Pointer(field.key() == "featureGates" ? "/kubelet" : "/kubeletFields") / at,
                                   document, at, feature);
                if (!feature.yields || !merged_.kubelet_sources.contains(field.key()))
                    merged_.kubelet_sources[field.key()] = document.where(at.to_string());
            }
            kubelet_dropins_.push_back({&feature, document.origin, fs::path(name).stem(), document.tree});
        }
        for (const auto& [path, content] : feature.files)
            place_file(files_, path, {&feature, feature.folder + "files" + path, content});
        if (!feature.boot_script.empty())
            generate(boot_script_folder + feature.name, "",
                     {&feature, feature.folder + "boot.sh", feature.boot_script});
    }

    MergedFeatures finish() {
        Json fields = ledger_.tree.at("kubeletFields");
        fields.update({{"apiVersion", kubelet_api},
                       {"kind", kubelet_kind},
                       {"featureGates", dig(ledger_.tree, "/kubelet/featureGates")}});
        for (const auto& dropin : kubelet_dropins_)
            generate(kubelet_dropin_folder + dropin.name, ".conf",
                     {dropin.feature, dropin.source, to_yaml(winners(dropin.tree, fields))});
        const auto is_dropin = [](const auto& file) { return file.first.starts_with(kubelet_dropin_folder); };
        if (std::none_of(files_.begin(), files_.end(), is_dropin)) merged_.kubelet_fields = std::move(fields);
        for (const auto& [component, section] : component_sections) finish_component(component, "/" + section);
        for (auto& [path, file] : generated_) place_file(files_, path, std::move(file));
        for (auto& [path, file] : files_) {
            merged_.role.files[path] = std::move(file.content);
            merged_.file_sources[path] = file.feature->folder;
        }
        merged_.role.files[feature_sysctls_path] = assignments(dig(ledger_.tree, "/sysctls"), "\n") + "\n";
        merged_.role.files[feature_modules_path] = join(modules_, "\n") + "\n";
        return std::move(merged_);
    }

  private:
    void add_settings(const Feature& feature, const YamlDocument& document) {
        for (const auto& [component, section] : component_sections) {
            const Pointer at("/" + section);
            for (const char* key : {"flags", "featureGates", "runtimeConfig"})
                ledger_.set_leaves(at / key, document, at / key, feature);
            for (const auto& path : dig(document.tree, (at / "mounts").to_string())) {
                if (!path.is_null() && !includes(merged_.mounts[component], scalar_text(path)))
                    merged_.mounts[component].push_back(path);
            }
            if (const Json& patch = dig(document.tree, (at / "patch").to_string()); !patch.is_null()) {
                // kubeadm applies patches in name order, and allows only letters and digits in the suffix.
                generate(fmt::format("{}/{}{}{:03}", kubeadm_patches, component, feature.yields ? 0 : 1, ++patches_),
                         ".yaml", {&feature, document.where((at / "patch").to_string()), to_yaml(patch)});
            }
        }
        if (const Json& gates = dig(document.tree, "/kubelet/featureGates"); !gates.is_null()) {
            kubelet_dropins_.push_back(
                {&feature, document.origin, "80-" + feature.name,
                 Json{{"apiVersion", kubelet_api}, {"kind", kubelet_kind}, {"featureGates", gates}}});
        }
        ledger_.set_leaves(Pointer("/sysctls"), document, Pointer("/node/sysctls"), feature);
        for (const auto& word : dig(document.tree, "/node/kernelArguments")) {
            if (word.is_null()) continue;
            merged_.kernel_arguments.push_back(scalar_text(word));
            merged_.kernel_argument_bytes[document.where("/node/kernelArguments")] += scalar_text(word).size() + 1;
        }
        for (const auto& name : dig(document.tree, "/node/modules")) {
            if (!name.is_null()) modules_.push_back(name);
        }
    }

    /// Features may use the same file name.
    void generate(std::string stem, const std::string& suffix, const PlacedFile& file) {
        while (generated_.contains(stem + suffix)) stem += "_";
        generated_.emplace(stem + suffix, file);
    }

    void finish_component(const std::string& component, const std::string& at) {
        auto& flags = component == "kubelet" ? merged_.role.kubelet_flags : merged_.flags[component];
        for (const auto& flag : dig(ledger_.tree, at + "/flags").items()) {
            const std::string& value = flags[flag.key()] = scalar_text(flag.value());
            if (component != "kubelet")
                merged_.given_flags.push_back(
                    {component, flag.key(), value, ledger_.source(Pointer(at) / "flags" / flag.key())});
        }
        const Json& gates = dig(ledger_.tree, at + "/featureGates");
        for (const auto& gate : gates.items()) {
            merged_.role.gates[component][gate.key()] = gate.value();
            merged_.gate_sources[gate.key()] = ledger_.source(Pointer(at) / "featureGates" / gate.key());
        }
        if (!gates.empty() && component != "kubelet") flags["feature-gates"] = assignments(gates, ",");
        if (const Json& apis = dig(ledger_.tree, at + "/runtimeConfig"); !apis.empty())
            flags["runtime-config"] = assignments(apis, ",");
    }

    struct KubeletDropin {
        const Feature* feature;
        std::string source, name;
        Json tree;
    };

    Ledger ledger_;
    PlacedFiles files_, generated_;  // from files/, and made of the features' other files
    MergedFeatures merged_;
    std::vector<KubeletDropin> kubelet_dropins_;
    Strings modules_;
    int patches_ = 0;
};

}  // namespace

MergedFeatures merge_features(const std::vector<Feature>& features, bool for_worker) {
    Merger merger;
    for (const auto& feature : features) {
        if (for_worker || !feature.workers_only) merger.add(feature);
    }
    return merger.finish();
}

}  // namespace kci
