#include "image/pulled_images.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <fcntl.h>
#include "base/digest.hpp"
#include "base/url.hpp"
#include "store/cache.hpp"
#include "system/progress.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

const std::string digest_name = "digest";

/// Where skopeo finds an image.
class ImageSource {
  public:
    ImageSource(const ImageName& image, const Secret& mirror) : plain_http_(is_on_loopback(image.registry)) {
        std::string registry = image.registry;
        if (!mirror.empty() && !is_on_loopback(image.registry)) {
            const Url url = Url::of(mirror.reveal());
            // A repository's name cannot hold the colon of a port.
            registry =
                url.without_login.substr(url.scheme.size() + 3) + "/" + boost::replace_all_copy(registry, ":", "-");
            plain_http_ = url.scheme == "http";
            if (!url.user.empty()) keep_login(registry.substr(0, registry.find('/')), url);
        }
        name = fmt::format("{}/{}{}", registry, image.repository,
                           image.digest.empty() ? ":" + image.tag : "@" + image.digest);
    }

    /// `prefix` is what skopeo's command puts before the flags of its source.
    [[nodiscard]] Strings arguments(const std::string& prefix) const {
        Strings words{fmt::format("--{}tls-verify={}", prefix, !plain_http_), "docker://" + name};
        if (login_) words.push_back(fmt::format("--{}authfile={}", prefix, login_->path().string()));
        return words;
    }

    std::string name;

  private:
    /// In a file, since every user of the host can read a command line.
    void keep_login(const std::string& host, const Url& url) {
        Json logins;
        logins["auths"][host]["auth"] = base64_encode(url.user.reveal() + ":" + url.password.reveal());
        const fs::path& file = login_.emplace(fs::temp_directory_path() / "login").path();
        write_all(open_file(file, O_WRONLY).get(), logins.dump(), file);
    }

    bool plain_http_;
    std::optional<StagedFile> login_;
};

}  // namespace

fs::path PulledImages::entry_of(const std::string& name_on_nodes) const {
    const std::string last = name_on_nodes.substr(name_on_nodes.rfind('/') + 1);
    return cache / fmt::format("container-{}-{}", last.substr(0, last.find(':')), short_digest(name_on_nodes));
}

std::optional<PulledImage> PulledImages::cached(const std::string& name_on_nodes) const {
    const fs::path entry = entry_of(name_on_nodes);
    if (!fs::exists(entry / pulled_image_file)) return std::nullopt;
    auto lease = std::make_shared<CacheSlot>(entry, "the image " + name_on_nodes, Lock::Mode::shared);
    if (!lease->use()) return std::nullopt;
    return PulledImage{name_on_nodes, entry / pulled_image_file, read_file_or_empty(entry / digest_name),
                       std::move(lease)};
}

bool PulledImages::may_pull(const ImageName& image) const {
    return !offline || !mirror.empty() || is_on_loopback(image.registry);
}

std::map<std::string, std::string> PulledImages::current_digests(const std::vector<ImageName>& images) const {
    std::map<std::string, std::string> digests;
    std::mutex guard;
    std::vector<std::function<void(const Deadline&)>> jobs;
    for (const auto& image : images) {
        if (image.is_pinned() || !may_pull(image) || !find_program("skopeo")) continue;
        jobs.emplace_back([&](const Deadline&) {
            breakage_of([&] {
                const ImageSource source(image, mirror);
                Strings words{"--command-timeout=20s", "inspect", "--raw"};
                append(words, source.arguments(""));
                const std::string digest = sha256(run_skopeo(words));
                const std::scoped_lock lock(guard);
                digests[image.on_nodes()] = digest;
            });
        });
    }
    in_parallel(Deadline(1min), jobs);
    return digests;
}

PulledImage PulledImages::pull(const ImageName& image, const std::string& digest) const {
    const std::string name = image.on_nodes();
    const fs::path entry = entry_of(name);
    const ImageSource source(image, mirror);
    const auto is_current = [&] { return digest.empty() || read_file_or_empty(entry / digest_name) == digest; };
    while (true) {
        if (auto ready = cached(name); ready && is_current()) return std::move(*ready);
        // Never waited for: its holder may go on to lease the image for as long as its `up` takes.
        const auto slot = CacheSlot::if_free(entry);
        if (!slot) {
            Phase::detail("waiting for another command's pull of " + name);
            std::this_thread::sleep_for(250ms);
            throw_if_interrupted();
            continue;
        }
        if (slot->use() && is_current()) continue;
        Phase::detail("pulling " + source.name);
        Strings words{"--override-os=linux", "--override-arch=amd64", "--tmpdir=.", "copy", "--quiet",
                      "--retry-times=3",     "--remove-signatures"};
        append(words, source.arguments("src-"));
        words.push_back(fmt::format("oci-archive:{}:{}", pulled_image_file, name));
        slot->fill([&](const fs::path& staged) {
            if (const auto complaint = breakage_of([&] { run_skopeo(words, staged); }))
                fail("cannot pull the image {}: {}", source.name, *complaint);
            write_file(staged / digest_name, digest);
        });
    }
}

}  // namespace kci
