#include "image/pulled_images.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/digest.hpp"
#include "store/cache.hpp"
#include "store/seal.hpp"
#include "system/progress.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

const std::string archive_name = "image-v1.tar";

}  // namespace

fs::path PulledImages::entry_of(const std::string& name_on_nodes) const {
    const std::string last = name_on_nodes.substr(name_on_nodes.rfind('/') + 1);
    return cache / fmt::format("container-{}-{}", last.substr(0, last.find(':')), short_digest(name_on_nodes));
}

std::optional<PulledImage> PulledImages::cached(const std::string& name_on_nodes) const {
    const fs::path entry = entry_of(name_on_nodes);
    if (!fs::exists(entry / archive_name)) return std::nullopt;
    auto lease = std::make_shared<Lock>(lock_of(entry), "the image " + name_on_nodes, Lock::Mode::shared);
    if (damage_in(entry, {archive_name})) return std::nullopt;
    mark_used(entry);
    return PulledImage{name_on_nodes, entry / archive_name, std::move(lease)};
}

bool PulledImages::may_pull(const ImageName& image) const {
    return !offline || !mirror.empty() || is_on_loopback(image.registry);
}

PulledImage PulledImages::pull(const ImageName& image) const {
    const std::string name = image.on_nodes();
    const fs::path entry = entry_of(name);
    const bool mirrored = !mirror.empty() && !is_on_loopback(image.registry);
    // A repository's name cannot hold the colon of a port.
    const std::string registry =
        mirrored ? mirror.substr(mirror.find("://") + 3) + "/" + boost::replace_all_copy(image.registry, ":", "-")
                 : image.registry;
    const std::string source =
        fmt::format("{}/{}{}", registry, image.repository, image.digest.empty() ? ":" + image.tag : "@" + image.digest);
    const bool plain_http = mirrored ? mirror.starts_with("http://") : is_on_loopback(image.registry);
    while (true) {
        if (auto ready = cached(name)) return std::move(*ready);
        // Never waited for: its holder may go on to lease the image for as long as its `up` takes.
        const auto lock = Lock::if_free(lock_of(entry));
        if (!lock) {
            Phase::detail("waiting for another command's pull of " + name);
            std::this_thread::sleep_for(250ms);
            throw_if_interrupted();
            continue;
        }
        if (!damage_in(entry, {archive_name})) continue;
        Phase::detail("pulling " + source);
        StagedDirectory staged(entry);
        const auto complaint = breakage_of([&] {
            run_skopeo({"--override-os=linux", "--override-arch=amd64", "--tmpdir=.", "copy", "--quiet",
                        "--retry-times=3", "--remove-signatures", fmt::format("--src-tls-verify={}", !plain_http),
                        "docker://" + source, fmt::format("oci-archive:{}:{}", archive_name, name)},
                       staged.path());
        });
        if (complaint) fail("cannot pull the image {}: {}", source, *complaint);
        seal_folder(staged.path());
        staged.commit();
    }
}

}  // namespace kci
