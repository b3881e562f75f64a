#include "suites/suite_supply.hpp"

#include <set>
#include "base/digest.hpp"
#include "documents/placeholders.hpp"
#include "image/releases.hpp"
#include "supply/image_layout.hpp"
#include "supply/image_source.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// One of the suite's `images`. Without a tag it stands for every tag.
struct WantedImage {
    ImageName name;
    bool any_tag;

    [[nodiscard]] bool is(const std::string& other) const {
        const auto parsed = ImageName::parse(other);
        return parsed && parsed->registry == name.registry && parsed->repository == name.repository &&
               (any_tag || parsed->on_nodes() == name.on_nodes());
    }
};

std::vector<WantedImage> wanted_images(const Suite& suite) {
    std::vector<WantedImage> wanted;
    for (const std::string text : dig(suite.document.tree, "/images"))
        wanted.push_back({ImageName::parse(text).value(), !contains(fs::path(text).filename().string(), ":")});
    return wanted;
}

Strings archives_in(const fs::path& folder, const std::vector<WantedImage>& wanted) {
    Strings archives;
    std::set<const WantedImage*> found;
    for (const auto& file : list_directory(folder)) {
        if (!has_archive_suffix(file) || file.filename().string().starts_with('.')) continue;
        const Strings names = image_names_in(file);
        bool is_needed = wanted.empty();
        for (const auto& image : wanted) {
            if (std::none_of(names.begin(), names.end(), [&](const std::string& name) { return image.is(name); }))
                continue;
            found.insert(&image);
            is_needed = true;
        }
        if (is_needed) archives.push_back(file);
    }
    for (const auto& image : wanted) {
        if (!found.contains(&image))
            warn(fmt::format(
                "KUBEVIRTCI_SUITE_DIR has no archive of {}/{}. Tests that use it fail unless the nodes can pull it.",
                image.name.registry, image.name.repository));
    }
    return archives;
}

std::vector<ImageName> with_tags(const std::vector<WantedImage>& wanted, const Strings& listed) {
    std::vector<ImageName> names;
    for (const auto& image : wanted) {
        if (!image.any_tag || listed.empty()) names.push_back(image.name);
        for (const auto& name : image.any_tag ? listed : Strings()) {
            if (image.is(name)) names.push_back(ImageName::parse(name).value());
        }
    }
    return names;
}

}  // namespace

fs::path find_test_program(const Suite& suite, const Settings& settings, const Folders& folders,
                           const std::string& kubernetes, bool own_build) {
    const fs::path given = settings.text("KUBEVIRTCI_SUITE_DIR");
    if (!given.empty() && !fs::is_directory(given))
        refuse("{} is not a folder. Name one that exists, or unset it.", settings.quote("KUBEVIRTCI_SUITE_DIR"));
    for (const fs::path& folder : {fs::path(settings.text("KUBEVIRTCI_KUBERNETES_DIR")), given, suite.folder}) {
        if (folder.empty() || !fs::is_regular_file(folder / suite.program)) continue;
        if (!find_program(folder / suite.program))
            refuse("{0} is not executable. Run `chmod +x {0}`.", (folder / suite.program).string());
        return folder / suite.program;
    }
    if (!given.empty())
        refuse("{} holds no {}, which the suite {} runs. Put it there, or unset the setting.",
               settings.quote("KUBEVIRTCI_SUITE_DIR"), suite.program, suite.name);
    const Json& download = dig(suite.document.tree, "/download");
    if (download.is_null())
        refuse(
            "the suite {} has no download of {}. Put it in the suite's folder, or in one that KUBEVIRTCI_SUITE_DIR "
            "names.",
            suite.name, suite.program);
    if (own_build && contains(download.dump(), "${kubernetesVersion}"))
        refuse(
            "no release has the tests of your own Kubernetes. Build {} too, and name its folder in "
            "KUBEVIRTCI_KUBERNETES_DIR.",
            suite.program);

    const Releases releases{download_source(settings, folders)};
    const Json release = substitute(download, {{"kubernetesVersion", kubernetes}});
    const std::string version = short_digest(release.dump());
    if (!releases.may_have_program(version, suite.program) && !Releases::is_on_this_host(release.at("url")))
        refuse("KUBEVIRTCI_OFFLINE=true, and the cache lacks {}. Set KUBEVIRTCI_SUITE_DIR or KUBEVIRTCI_MIRROR.",
               text_at(release, "/url"));
    return releases.program_of(release, version, suite.program);
}

SuiteImages find_test_images(const Suite& suite, const Ginkgo& program, const Settings& settings,
                             const Folders& folders) {
    const auto wanted = wanted_images(suite);
    if (settings.is_set("KUBEVIRTCI_SUITE_DIR")) return {archives_in(settings.text("KUBEVIRTCI_SUITE_DIR"), wanted)};
    const PulledImages store{folders.downloads(), settings.secret("KUBEVIRTCI_IMAGE_MIRROR"),
                             settings.on("KUBEVIRTCI_OFFLINE")};
    auto names = with_tags(wanted, program.list_images());
    std::erase_if(names, [](const ImageName& name) { return name.is_of_the_cluster(); });
    auto digests = store.current_digests(names);
    SuiteImages images;
    for (const auto& name : names) {
        if (!store.may_pull(name) && !store.cached(name.on_nodes()))
            refuse(
                "KUBEVIRTCI_OFFLINE=true, and the cache lacks the image {}. Set KUBEVIRTCI_SUITE_DIR or "
                "KUBEVIRTCI_IMAGE_MIRROR.",
                name.in_full());
        images.archives.push_back(images.pulled.emplace_back(store.pull(name, digests[name.on_nodes()])).archive);
    }
    return images;
}

}  // namespace kci
