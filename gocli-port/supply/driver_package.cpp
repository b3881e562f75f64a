#include "supply/driver_package.hpp"

#include "base/digest.hpp"
#include "documents/objects.hpp"
#include "model/image_name.hpp"
#include "supply/image_layout.hpp"
#include "supply/image_source.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

const Strings kustomization_files{"kustomization.yaml", "kustomization.yml", "Kustomization"};

enum class Form { manifests, kustomization, chart };

Form form_of(const DriverSource& source) {
    if (source.is_remote()) return Form::chart;
    if (!fs::exists(source.path)) {
        refuse(
            "KUBEVIRTCI_DRA_DRIVER={} does not exist. Give `none`, or the path of your chart, kustomization or "
            "manifests.",
            source.path);
    }
    const fs::path place = driver_place(source);
    if (!fs::is_directory(place)) return has_archive_suffix(place) ? Form::chart : Form::manifests;
    if (fs::exists(place / "Chart.yaml")) return Form::chart;
    const auto is_there = [&](const std::string& name) { return fs::exists(place / name); };
    return std::any_of(kustomization_files.begin(), kustomization_files.end(), is_there) ? Form::kustomization
                                                                                         : Form::manifests;
}

void read_plain(const fs::path& path, DriverPackage& package) {
    std::vector<fs::path> manifests;
    std::uint64_t bytes = 0;
    std::string hint = "Put the driver's *.yaml files there.";
    for (const auto& file : fs::is_directory(path) ? list_directory(path) : std::vector{path}) {
        if (std::error_code unseen; fs::exists(file / "Chart.yaml", unseen))
            hint = fmt::format("For the chart, give {}.", file.string());
        if (file.filename().string().starts_with('.') || fs::is_directory(file)) continue;
        if (has_archive_suffix(file)) package.images.push_back(file);
        if (!includes(Strings{".yaml", ".yml", ".json"}, lower(file.extension().string()))) continue;
        if (!fs::is_regular_file(file)) refuse("{} is not an ordinary file. Remove it.", file.string());
        bytes += fs::file_size(manifests.emplace_back(file));
        if (bytes > max_manifests_size) {
            refuse("{} makes the driver's manifests larger than {}. Is it a manifest?", file.string(),
                   size_text(max_manifests_size));
        }
    }
    YamlBudget budget;
    for (const auto& file : manifests) {
        for (auto& object : read_manifests(read_file(file), file, &budget))
            package.objects.push_back(std::move(object));
    }
    std::for_each(package.images.begin(), package.images.end(), require_image_source);
    if (package.objects.empty()) refuse("KUBEVIRTCI_DRA_DRIVER={} holds no manifest. {}", path.string(), hint);
}

Json kustomize(const fs::path& folder, const fs::path& kubectl) {
    Outcome outcome;
    try {
        outcome = run({.argv = {kubectl, "kustomize", folder}, .most_output = max_manifests_size});
    } catch (const TooLarge& excess) {
        refuse("the kustomization {} is too large: {}. Split it.", folder.string(), excess.what());
    }
    if (outcome.status != 0)
        refuse("the kustomization {} does not render. `kubectl kustomize` says:\n{}", folder.string(),
               indent(last_lines(outcome.err, 15)));
    Json objects = read_manifests(outcome.out, "what `kubectl kustomize` makes of " + folder.string());
    if (objects.empty())
        refuse("the kustomization {} makes no object. List the driver's files under `resources`.", folder.string());
    return objects;
}

/// Such folders also hold archives that are none of the driver's, so only those count that have an image of its pods.
/// Where those are not known, all images count.
Strings archives_beside(const fs::path& place, const Json& objects) {
    Strings wanted, archives;
    for (const auto& object : objects) {
        for (const auto& container : containers_of(object)) {
            if (const auto image = ImageName::parse(text_at(container, "/image"))) wanted.push_back(image->in_full());
        }
    }
    for (const auto& folder : {place.parent_path(), place}) {
        for (const auto& file : fs::is_directory(folder) ? list_directory(folder) : std::vector<fs::path>()) {
            Strings names;
            if (has_archive_suffix(file)) breakage_of([&] { names = image_names_in(file); });
            if (objects.empty()
                    ? !names.empty()
                    : std::find_first_of(names.begin(), names.end(), wanted.begin(), wanted.end()) != names.end())
                archives.push_back(file);
        }
    }
    return archives;
}

Form checked_form(const DriverSource& source, const Releases& releases) {
    const Form form = form_of(source);
    if (form != Form::chart && (!source.values.empty() || !source.set.empty() || !source.space.empty())) {
        refuse("{} is not a Helm chart, so it takes no values and no namespace. Leave them out, or name a chart.",
               source.path);
    }
    for (const auto& file : source.values) {
        if (!fs::is_regular_file(file))
            refuse("the values file {} does not exist. Correct KUBEVIRTCI_DRA_DRIVER_VALUES or --values.", file);
        if (fs::file_size(file) > max_values_size)
            refuse("the values file {} is larger than {}. Is it the right file?", file, size_text(max_values_size));
    }
    if (form == Form::chart) Helm::require_within_reach(releases, source.path);
    std::for_each(source.images.begin(), source.images.end(), require_image_source);
    return form;
}

}  // namespace

fs::path driver_place(const DriverSource& source) {
    const fs::path path = fs::path(source.path).lexically_normal();
    const std::string name = path.filename();
    return name.empty() || name == "Chart.yaml" || includes(kustomization_files, name) ? path.parent_path() : path;
}

Json containers_of(const Json& object) {
    const Json& pod = dig(object, text_at(object, "/kind") == "Pod" ? "/spec" : "/spec/template/spec");
    Json containers = Json::array();
    for (const char* list : {"/initContainers", "/containers"}) {
        for (const auto& container : dig(pod, list)) containers.push_back(container);
    }
    return containers;
}

DriverPackage read_driver(const DriverSource& source, const Provider& provider, const fs::path& kubectl,
                          const Releases& releases, Definitions definitions) {
    const Form form = checked_form(source, releases);
    const fs::path place = source.is_remote() ? fs::path() : driver_place(source);
    DriverPackage package;
    if (form == Form::manifests) read_plain(place, package);
    if (form == Form::kustomization && !kubectl.empty()) package.objects = kustomize(place, kubectl);
    if (form == Form::chart) {
        package.add(Chart({.title = source.path,
                           .place = place,
                           .release = {.space = source.space},
                           .values_files = source.values,
                           .set = source.set},
                          releases));
        package.charts.front().preview(provider, definitions);
    }
    if (form != Form::manifests && !place.empty()) package.images = archives_beside(place, package.expected());
    std::erase_if(package.images, [&](const std::string& found) { return includes(source.images, found); });
    package.unasked = package.images;
    append(package.images, source.images);
    hide_secrets_among(package.expected());
    return package;
}

std::optional<std::string> digest_of(const DriverPackage& package) {
    Json parts = Json::array({package.objects});
    // Helm may ignore a file that cannot be read.
    if (package.chart() != nullptr && breakage_of([&] { parts = Json::array({package.chart()->digest()}); }))
        return std::nullopt;
    for (const auto& image : package.images) {
        const auto digest = digest_of_source(image);
        if (!digest) return std::nullopt;
        parts.push_back({image, *digest});
    }
    return short_digest(parts.dump());
}

DriverPreview preview_driver(const DriverSource& source, const Provider& provider, const Releases& releases) {
    if (checked_form(source, releases) == Form::chart && (source.is_remote() || !find_program("helm"))) return {};
    const DriverPackage package =
        read_driver(source, provider, find_program("kubectl").value_or(fs::path()), releases, Definitions::included);
    return {package.expected(), package.images};
}

}  // namespace kci
