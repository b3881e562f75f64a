#include "supply/addon_supply.hpp"

#include "base/digest.hpp"
#include "base/problems.hpp"
#include "documents/objects.hpp"
#include "settings/shown_values.hpp"
#include "supply/addon_objects.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {

namespace {

/// A built-in add-on names the files of one release.
bool may_change(const Addon& addon, const AddonSource& source) { return addon.own && source.sha256.empty(); }

std::uint64_t largest_file(const AddonSource& source) {
    return source.chart.is_null() ? max_manifests_size : max_chart_archive_size;
}

/// Files are listed under their URLs, in records and in reports.
std::string title_of_file(const AddonSource& source) { return with_masked_login(source.url); }

std::string digest_of_place(const fs::path& place) {
    if (!fs::is_directory(place)) return fs::is_regular_file(place) ? sha256_of_file(place) : "";
    std::string listing;
    for (const auto& file : list_directory(place)) {
        if (file.filename() != ".git")
            listing += fmt::format("{} {}\n", digest_of_place(file), file.filename().string());
    }
    return sha256(listing);
}

ChartSource chart_source(const Addon& addon, const AddonSource& source, const fs::path& place) {
    const Json& chart = source.chart;
    const std::string path = chart.value("path", ".");
    return {.title = title_of_file(source),
            .place = fs::is_directory(place) ? place / path : place,
            .inside = fs::is_directory(place) ? "" : path,
            .release = {text_at(chart, "/name"),
                        chart.value("namespace", addon.moved_to.empty() ? "default" : addon.moved_to)},
            .values = dig(chart, "/values")};
}

/// It goes on after an add-on that fails, and then refuses with all of them.
void for_each_addon(const std::vector<Addon>& addons, const std::function<void(const Addon&)>& work) {
    Problems problems;
    for (const auto& addon : addons) problems.check([&] { for_addon(addon.name, [&] { work(addon); }); });
    problems.require_none();
}

}  // namespace

void for_addon(const std::string& name, const std::function<void()>& work) {
    try {
        work();
    } catch (const UsageError& error) {
        refuse("the add-on {}: {}", name, error.what());
    } catch (const Error& error) {
        fail("the add-on {}: {}", name, error.what());
    }
}

Json SuppliedAddon::expected(Hooks hooks) const {
    Json all = plain_objects();
    for (const auto& chart : charts) {
        for (const auto& object : chart.expected) {
            if (hooks == Hooks::included || !is_hook(object)) all.push_back(object);
        }
    }
    return all;
}

bool AddonSupplier::read_files(SuppliedAddon& supplied, Definitions definitions) const {
    bool is_all_known = true;
    YamlBudget budget;
    for (const auto& source : supplied.addon.sources) {
        const auto read = [&](const fs::path& file) {
            supplied.digests[title_of_file(source)] =
                source.is_local() ? digest_of_place(file) : file.filename().string();
            if (!source.chart.is_null()) {
                supplied.add(Chart(chart_source(supplied.addon, source, file), releases));
                is_all_known &= supplied.charts.back().preview(provider, definitions);
                return;
            }
            Json objects = read_manifests(read_file(file), source.url, &budget);
            if (objects.empty()) fail("{} holds no object. Check the mirror.", source.url);
            for (auto& object : objects) supplied.objects.push_back(std::move(object));
        };
        if (source.is_local()) {
            if (!fs::exists(source.url))
                refuse("the chart {} does not exist. Give its path from the add-on's folder.", source.url);
            read(source.url);
            continue;
        }
        if (may_change(supplied.addon, source) && releases.has_file(source.url, ""))
            std::ignore = releases.renew_file(source.url, largest_file(source));
        releases.with_file(source.url, source.sha256, largest_file(source), read);
    }
    for (const auto& object : supplied.addon.resources) supplied.objects.push_back(object);
    return is_all_known;
}

void AddonSupplier::customise(SuppliedAddon& supplied, bool is_all_known) const {
    if (is_all_known) require_matches(supplied.expected(SuppliedAddon::Hooks::included), supplied.addon);
    const Json customisation = customisation_of(supplied.addon, [&] {
        if (!kubectl.empty()) return kubectl;
        const auto installed = find_program("kubectl");
        return installed ? *installed : releases.program("kubernetes", provider.kubernetes, "kubectl");
    });
    supplied.objects = customised(std::move(supplied.objects), customisation);
    for (auto& chart : supplied.charts) {
        (chart.customisation = customisation)["for_helm"] = true;
        chart.expected = customised(std::move(chart.expected), customisation);
    }
}

std::optional<PulledImage> AddonSupplier::from_host(const ImageName& name, const std::string& digest) const {
    if (auto image = images.cached(name.on_nodes()); image && (digest.empty() || image->digest == digest)) return image;
    if (!images.may_pull(name) || !find_program("skopeo")) return std::nullopt;
    try {
        return images.pull(name, digest);
    } catch (const Error& error) {
        if (!nodes_have_proxy) throw;
        warn(error.what());
        return std::nullopt;
    }
}

void AddonSupplier::gather_images(SuppliedAddon& supplied) const {
    std::map<std::string, std::string> loaded;
    Strings absent, left_to_nodes;
    std::map<std::string, ImageName> wanted;  // by the text in the objects
    std::vector<ImageName> names;
    for (const auto& text : images_of(supplied.expected(SuppliedAddon::Hooks::included), supplied.addon)) {
        const auto name = ImageName::parse(text);
        if (!name) refuse("\"{}\" is not an image's name. Correct it, or put it under replaceImages.", printable(text));
        if (name->is_of_the_cluster() || includes(on_nodes, name->on_nodes())) continue;
        wanted.emplace(text, *name);
        names.push_back(*name);
    }
    auto digests = images.current_digests(names);
    for (const auto& [text, name] : wanted) {
        if (auto image = from_host(name, digests[name.on_nodes()])) {
            loaded[text] = image->name;
            supplied.images.push_back(std::move(*image));
        } else {
            (images.offline && !cluster_may_have_images ? absent : left_to_nodes).push_back(text);
        }
    }
    if (!absent.empty()) {
        refuse(
            "KUBEVIRTCI_OFFLINE=true, and the cache lacks {}. Run `kci addon fetch {}` while you are online, or set "
            "KUBEVIRTCI_IMAGE_MIRROR. Both need skopeo.",
            join(absent, ", "), supplied.addon.name);
    }
    if (!left_to_nodes.empty()) {
        note(fmt::format("The nodes must get these themselves{}: {}.",
                         images.offline || find_program("skopeo") ? "" : ", since skopeo is not installed",
                         join(left_to_nodes, ", ")));
    }
    Json for_plain_objects = Json::object();
    use_loaded_images(for_plain_objects, loaded);
    supplied.objects = customised(std::move(supplied.objects), for_plain_objects);
    for (auto& chart : supplied.charts) use_loaded_images(chart.customisation, loaded);
}

std::vector<SuppliedAddon> AddonSupplier::supply(const std::vector<Addon>& addons) const {
    std::vector<SuppliedAddon> all;
    for_each_addon(addons, [&](const Addon& addon) {
        SuppliedAddon& supplied = all.emplace_back(SuppliedAddon{.addon = addon});
        in_phase("Fetching " + addon.title, [&] {
            customise(supplied, read_files(supplied));
            hide_secrets_among(supplied.expected(SuppliedAddon::Hooks::included));
            gather_images(supplied);
        });
    });
    return all;
}

void AddonSupplier::fetch_files(const std::vector<Addon>& addons) const {
    for_each_addon(addons, [&](const Addon& addon) {
        SuppliedAddon supplied{.addon = addon};
        in_phase("Reading " + addon.title, [&] { read_files(supplied); });
    });
}

Json AddonSupplier::preview(const Addon& addon) const {
    const auto is_at_hand = [](const AddonSource& source) { return source.is_local() && find_program("helm"); };
    const bool needs_kubectl = !customisation_of(addon, [] { return "kubectl"; }).empty();
    if (!std::all_of(addon.sources.begin(), addon.sources.end(), is_at_hand) ||
        (needs_kubectl && kubectl.empty() && !find_program("kubectl")))
        return Json::array();
    SuppliedAddon supplied{.addon = addon};
    for_addon(addon.name, [&] { customise(supplied, read_files(supplied, Definitions::included)); });
    return supplied.expected(SuppliedAddon::Hooks::included);
}

bool AddonSupplier::has_files_of(const Addon& addon) const {
    return std::all_of(addon.sources.begin(), addon.sources.end(), [&](const AddonSource& source) {
        return source.is_local() || releases.has_file(source.url, source.sha256);
    });
}

std::optional<std::string> AddonSupplier::moved_since(const AddonRecord& installed, const Addon& addon) const {
    for (const auto& source : addon.sources) {
        const auto known = installed.files.find(title_of_file(source));
        if (!may_change(addon, source) || known == installed.files.end()) continue;
        const auto now =
            source.is_local() ? digest_of_place(source.url) : releases.renew_file(source.url, largest_file(source));
        if (now.value_or(known->second) != known->second) return known->first;
    }
    std::vector<ImageName> names;
    for (const auto& name : installed.images) names.push_back(ImageName::parse(name).value());
    for (const auto& [name, digest] : images.current_digests(names)) {
        if (installed.digest_of(name) != digest) return name;
    }
    return std::nullopt;
}

}  // namespace kci
