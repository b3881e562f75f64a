#include "install/addon_supply.hpp"

#include "base/problems.hpp"
#include "documents/objects.hpp"
#include "install/addon_objects.hpp"
#include "install/helm.hpp"
#include "settings/shown_values.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {

namespace {

/// A built-in add-on names the files of one release.
bool may_change(const Addon& addon, const AddonSource& source) { return addon.own && source.sha256.empty(); }

/// Files are listed under their URLs, in records and in reports.
std::string title_of_file(const AddonSource& source) { return with_masked_login(source.url); }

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

void AddonSupplier::read_files(SuppliedAddon& supplied) const {
    for (const auto& source : supplied.addon.sources) {
        if (may_change(supplied.addon, source) && releases.has_file(source.url, ""))
            std::ignore = releases.renew_file(source.url);
        releases.with_file(source.url, source.sha256, [&](const fs::path& file) {
            supplied.digests[title_of_file(source)] = file.filename();
            if (source.chart.is_null() && fs::file_size(file) > max_manifests_size)
                refuse("{} is larger than {}. Is it a manifest?", source.url, size_text(max_manifests_size));
            Json objects = source.chart.is_null() ? read_manifests(read_file(file), source.url)
                                                  : render_chart(file, source.chart, kubernetes, releases);
            if (objects.empty() && source.chart.is_null()) fail("{} holds no object. Check the mirror.", source.url);
            for (auto& object : objects) supplied.objects.push_back(std::move(object));
        });
    }
    for (const auto& object : supplied.addon.resources) supplied.objects.push_back(object);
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
    for (const auto& text : images_of(supplied.objects, supplied.addon)) {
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
    use_loaded_images(supplied.objects, loaded);
}

std::vector<SuppliedAddon> AddonSupplier::supply(const std::vector<Addon>& addons) const {
    std::vector<SuppliedAddon> all;
    Problems problems;
    for (const auto& addon : addons) {
        SuppliedAddon& supplied = all.emplace_back(SuppliedAddon{addon});
        problems.check([&] {
            for_addon(addon.name, [&] {
                Phase phase("Fetching " + addon.title);
                read_files(supplied);
                customise(supplied.objects, addon);
                hide_secrets_among(supplied.objects);
                gather_images(supplied);
                phase.finish();
            });
        });
    }
    problems.require_none();
    return all;
}

bool AddonSupplier::has_files_of(const Addon& addon) const {
    return std::all_of(addon.sources.begin(), addon.sources.end(),
                       [&](const AddonSource& source) { return releases.has_file(source.url, source.sha256); });
}

std::optional<std::string> AddonSupplier::moved_since(const AddonRecord& installed, const Addon& addon) const {
    for (const auto& source : addon.sources) {
        const auto known = installed.files.find(title_of_file(source));
        if (may_change(addon, source) && known != installed.files.end() &&
            releases.renew_file(source.url).value_or(known->second) != known->second)
            return known->first;
    }
    std::vector<ImageName> names;
    for (const auto& name : installed.images) names.push_back(ImageName::parse(name).value());
    for (const auto& [name, digest] : images.current_digests(names)) {
        if (installed.digest_of(name) != digest) return name;
    }
    return std::nullopt;
}

}  // namespace kci
