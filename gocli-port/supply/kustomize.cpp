#include "supply/kustomize.hpp"

#include <re2/re2.h>

#include <set>
#include <span>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "documents/yaml.hpp"
#include "supply/object_walk.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

/// kustomize compares every object of a folder with every other, and again for each patch and image. So a folder gets
/// few objects. Merging folders costs much less, so one run takes many, which share the cost of its start.
constexpr std::size_t objects_per_folder = 10, folders_per_run = 50;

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
std::vector<const Json*> without_repeats(const Json& objects) {
    std::map<Json, const Json*> last;
    const auto identity = [](const Json& object) {
        return Json{dig(object, "/apiVersion"), dig(object, "/kind"), text_at(object, "/metadata/namespace"),
                    dig(object, "/metadata/name")};
    };
    for (const auto& object : objects) last[identity(object)] = &object;
    std::vector<const Json*> kept;
    for (const auto& object : objects) {
        if (last[identity(object)] == &object) kept.push_back(&object);
    }
    return kept;
}

bool may_rename(const Json& patch) {
    return patch.is_array() && std::any_of(patch.begin(), patch.end(), [](const Json& step) {
               return includes(Strings{"", "/metadata", "/metadata/name", "/metadata/namespace"},
                               text_at(step, "/path"));
           });
}

class Runs {
  public:
    Runs(const Json& objects, const Json& customisation)
        : objects_(without_repeats(objects)),
          customisation_(customisation),
          patches_(dig(customisation, "/patches")),
          index_(patches_),
          space_(text_at(customisation, "/namespace")) {}

    [[nodiscard]] Json all() const {
        const std::vector<std::size_t> reach = reaches();
        std::vector<Range> ranges;
        for (std::size_t first = 0, last = 0, furthest = 0; last < objects_.size(); ++last) {
            furthest = std::max(furthest, reach[last]);
            if (last + 1 < objects_.size() && (furthest > last || last + 1 - first < objects_per_folder)) continue;
            ranges.push_back({first, last});
            first = last + 1;
        }
        Json made = Json::array();
        for (std::span<const Range> rest = ranges; !rest.empty();) {
            const std::size_t count = std::min(rest.size(), folders_per_run);
            for (auto& object : run_over(rest.first(count))) made.push_back(std::move(object));
            rest = rest.subspan(count);
        }
        return made;
    }

  private:
    struct Range {
        std::size_t first, last;
    };

    /// For each object, the place of the last that must be in one folder with it. kustomize corrects the references to
    /// an object that it moves or renames, and refuses two that end under one name.
    [[nodiscard]] std::vector<std::size_t> reaches() const {
        std::vector<std::size_t> reach(objects_.size());
        std::multimap<std::string, std::size_t> moved, renamed;
        std::map<Json, std::size_t> namesakes;
        const auto link = [&](std::size_t one, std::size_t other) {
            reach[std::min(one, other)] = std::max({reach[std::min(one, other)], one, other});
        };
        for (std::size_t place = 0; place < objects_.size(); ++place) {
            const std::string kind = text_at(*objects_[place], "/kind"),
                              name = text_at(*objects_[place], "/metadata/name");
            if (!space_.empty() && (kind == "ServiceAccount" || kind == "Service")) moved.emplace(name, place);
            if (!space_.empty()) link(namesakes.emplace(Json::array({kind, name}), place).first->second, place);
            for (const auto patch : index_.of(*objects_[place])) {
                if (may_rename(dig(patches_[patch], "/patch"))) renamed.emplace(name, place);
            }
        }
        for (std::size_t place = 0; place < objects_.size(); ++place) {
            const auto follow = [&](const auto& named, const Json& name) {
                if (!name.is_string()) return;
                for (auto [at, end] = named.equal_range(name); at != end; ++at) link(at->second, place);
            };
            walk(*objects_[place], "", [&](const Json& value, const std::string& key) {
                follow(renamed, value);
                if (key == "subjects" || key == "service") follow(moved, dig(value, "/name"));
            });
            for (const auto patch : index_.of(*objects_[place])) {
                walk(dig(patches_[patch], "/patch"), "", [&](const Json& value, const std::string&) {
                    follow(renamed, value);
                    follow(moved, value);
                });
            }
        }
        return reach;
    }

    void write_folder(const fs::path& folder, Range range) const {
        Json kustomization{{"resources", Strings{"objects.yaml"}}};
        if (!space_.empty()) kustomization["namespace"] = space_;
        std::set<std::size_t> patches;
        std::set<std::string> images;
        const Json& replacements = dig(customisation_, "/images");
        const auto find_images = [&](const Json& value, const std::string&) {
            if (!value.is_string()) return;
            for (const std::string& name : {value.get<std::string>(), untagged(value)}) {
                if (replacements.contains(name)) images.insert(name);
            }
        };
        std::string text;
        for (std::size_t place = range.first; place <= range.last; ++place) {
            text += "---\n" + objects_[place]->dump() + "\n";
            walk(*objects_[place], "", find_images);
            for (const auto patch : index_.of(*objects_[place])) patches.insert(patch);
        }
        for (const auto patch : patches) {
            kustomization["patches"].push_back(kustomize_patch(patches_[patch]));
            walk(patches_[patch], "", find_images);
        }
        for (const auto& name : images) kustomization["images"].push_back(kustomize_image(name, replacements.at(name)));
        fs::create_directory(folder);
        write_file(folder / "kustomization.yaml", kustomization.dump(), 0600, Durability::cached);
        write_file(folder / "objects.yaml", text, 0600, Durability::cached);
    }

    [[nodiscard]] Json run_over(std::span<const Range> ranges) const {
        const StagedDirectory folder(fs::temp_directory_path() / ("kci-kustomize-" + random_hex(16)));
        Strings names;
        for (const Range range : ranges)
            write_folder(folder.path() / names.emplace_back(fmt::format("objects-{:02}", names.size())), range);
        const Json kustomization{{"resources", names}, {"sortOptions", {{"order", "fifo"}}}};
        write_file(folder.path() / "kustomization.yaml", kustomization.dump(), 0600, Durability::cached);
        const Outcome outcome = run({.argv = {text_at(customisation_, "/kubectl"), "kustomize", folder.path()}});
        if (outcome.status != 0) {
            refuse(
                "its `namespace`, `patches` or `replaceImages` do not fit its objects. `kubectl kustomize` says:\n{}",
                indent(last_lines(outcome.err, 15)));
        }
        return parse_yaml_list(outcome.out, "what `kubectl kustomize` makes of it");
    }

    std::vector<const Json*> objects_;
    const Json &customisation_, &patches_;
    PatchIndex index_;
    std::string space_;
};

}  // namespace

PatchIndex::PatchIndex(const Json& patches) {
    for (const auto& entry : patches)
        places_.emplace(Json::array({entry.at("kind"), dig(entry, "/name")}), places_.size());
}

std::vector<std::size_t> PatchIndex::of(const Json& object) const {
    std::vector<std::size_t> places;
    for (const Json& name : {Json(), Json(text_at(object, "/metadata/name"))}) {
        for (auto [at, end] = places_.equal_range(Json::array({text_at(object, "/kind"), name})); at != end; ++at)
            places.push_back(at->second);
    }
    return places;
}

Json kustomized(const Json& objects, const Json& customisation) { return Runs(objects, customisation).all(); }

}  // namespace kci
