#include "image/releases.hpp"

#include "base/digest.hpp"
#include "documents/embedded.hpp"
#include "image/helm.hpp"
#include "model/driver_source.hpp"
#include "store/cache.hpp"
#include "system/archive.hpp"
#include "system/download.hpp"
#include "system/process.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

constexpr std::uint64_t largest_release = GiB;

std::string published_checksum(const std::string& url, const std::string& checksums_url) {
    const std::string text = download_text(checksums_url), name = url.substr(url.rfind('/') + 1);
    // GitHub's description of a release.
    const Json release = Json::parse(text, nullptr, false);
    for (const auto& asset : dig(release, "/assets")) {
        const Strings digest = split(text_at(asset, "/digest"), ':');
        if (text_at(asset, "/name") == name && digest.size() == 2 && is_hex(digest.back(), 64)) return digest.back();
    }
    const Strings lines = split(text, '\n');
    for (const auto& line : lines) {
        std::string digest = lower(split(line, ' ').front());
        if (is_hex(digest, 64) && (lines.size() == 1 || line.ends_with(name))) return digest;
    }
    fail<TransportError>("{} holds no SHA-256 for {}", checksums_url, url);
}

std::string reachable_url(const Releases& releases, const std::string& url) {
    if (Releases::is_on_this_host(url)) return url;
    const bool is_chart = url.starts_with(oci_scheme);
    if (is_chart && is_on_loopback(url.substr(oci_scheme.size()))) return url;
    if (releases.offline && (releases.mirror.empty() || is_chart)) {
        refuse(
            "KUBEVIRTCI_OFFLINE=true, and the cache lacks {}. Run `kci addon fetch` while you are online, or set "
            "KUBEVIRTCI_MIRROR.",
            url);
    }
    return is_chart ? url : mirrored(url, releases.mirror.reveal());
}

/// Any content will do without a `sha256`. The file is named for its own.
fs::path fetch(const Releases& releases, const std::string& source, const std::string& sha256, const fs::path& entry,
               std::uint64_t largest) {
    if (!source.starts_with(oci_scheme)) {
        if (sha256.empty()) return download_unpinned(source, entry, largest);
        download(source, sha256, entry / sha256, largest);
        return entry / sha256;
    }
    const StagedDirectory scratch(entry / "pulled");
    const fs::path chart = Helm(releases, source).pull(scratch.path());
    const std::string digest = sha256_of_file(chart);
    if (!sha256.empty() && digest != sha256)
        fail("{} has the wrong checksum: it is {}, not {}", source, digest, sha256);
    sync_path(chart);
    fs::rename(chart, entry / digest);
    return entry / digest;
}

Json makers_release(const std::string& project, const std::string& version, const Strings& programs) {
    Json release = render_template("image/downloads.yaml", {{"version", version}, {"program", programs.front()}})
                       .front()
                       .at(project);
    release["title"] = (programs.size() > 1 ? project : programs.front()) + " " + version;
    return release;
}

fs::path entry_of_program(const fs::path& cache, const std::string& version, const std::string& name) {
    return cache / fmt::format("program-{}-{}", name, short_digest(version));
}

fs::path entry_of_file(const fs::path& cache, const std::string& url, const std::string& sha256) {
    std::string name = url.substr(url.rfind('/') + 1, 60);
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return cache / fmt::format("file-{}-{}", name, short_digest(url + sha256));
}

}  // namespace

bool Releases::is_on_this_host(const std::string& url) {
    return url.starts_with("http://") && is_on_loopback(url.substr(url.find('/') + 2));
}

void Releases::from_makers(const std::string& project, const std::string& version, const Strings& programs,
                           const fs::path& folder, const Strings& extras) const {
    unpack(makers_release(project, version, programs), version, programs, folder, extras);
}

void Releases::unpack(const Json& release, const std::string& version, const Strings& programs, const fs::path& folder,
                      const Strings& extras) const {
    const std::string& program = programs.front();
    const std::string url = release.at("url");
    const fs::path entry = cache / fmt::format("{}-{}-{}", program, version, short_digest(url));
    const CacheSlot slot(entry, "the download of " + program);
    try {
        slot.ensure([&](const fs::path&) {
            if (const fs::path damaged = downloaded_file(entry); !damaged.empty()) fs::remove(damaged);
            const std::string source = reachable_url(*this, url);
            const std::string digest = release.contains("sha256")
                                           ? lower(text_at(release, "/sha256"))
                                           : published_checksum(source, reachable_url(*this, release.at("checksums")));
            download(source, digest, entry / digest, largest_release);
        });
    } catch (const TransportError& error) {
        fail<Unreachable>("cannot download {}: {}", release.value("title", program), error.what());
    }
    const fs::path file = downloaded_file(entry);
    if (url.ends_with("gz")) {
        unpack_files(file, [&](const std::string& name) {
            const fs::path path = name, target = folder / path.filename();
            const bool wanted = includes(programs, path.filename()) || includes(extras, path.filename());
            // CRI-O's release has a crio in etc/ and one among its completions as well.
            const bool for_running = !contains(name, "/etc/") && !contains(name, "/completions/");
            return wanted && for_running && !fs::exists(target) ? target : fs::path();
        });
    } else {
        fs::copy_file(file, folder / program);
    }
    for (const auto& needed : programs) {
        if (!fs::exists(folder / needed)) fail("{} holds no program named {}", url, needed);
        fs::permissions(folder / needed, fs::perms::owner_all);
    }
}

fs::path Releases::program(const std::string& project, const std::string& version, const std::string& name) const {
    return program_of(makers_release(project, version, {name}), version, name);
}

fs::path Releases::program_of(const Json& release, const std::string& version, const std::string& name) const {
    const fs::path entry = entry_of_program(cache, version, name);
    CacheSlot(entry, name).ensure([&](const fs::path& folder) { unpack(release, version, {name}, folder); });
    return entry / name;
}

bool Releases::may_have_program(const std::string& version, const std::string& name) const {
    const auto is_its_download = [&](const fs::path& entry) {
        return entry.filename().string().starts_with(fmt::format("{}-{}-", name, version));
    };
    const auto entries = list_directory(cache);
    return !offline || !mirror.empty() || fs::exists(entry_of_program(cache, version, name)) ||
           std::any_of(entries.begin(), entries.end(), is_its_download);
}

void Releases::with_file(const std::string& url, const std::string& sha256, std::uint64_t largest,
                         const std::function<void(const fs::path&)>& use) const {
    const fs::path entry = entry_of_file(cache, url, sha256);
    const CacheSlot slot(entry, "the download of " + url);
    const fs::path earlier = downloaded_file(entry);
    const std::string expected = earlier.empty() ? sha256 : earlier.filename().string();
    try {
        if (!slot.use()) {
            const std::string source = reachable_url(*this, url);
            slot.fill([&](const fs::path&) { fetch(*this, source, expected, entry, largest); });
        }
    } catch (const TransportError& error) {
        fail<Unreachable>("cannot download a file: {}\nCheck the network or KUBEVIRTCI_MIRROR, and try again.",
                          error.what());
    }
    const fs::path file = downloaded_file(entry);
    try {
        use(file);
    } catch (const Error&) {
        if (expected.empty()) fs::remove(file);  // it may be a proxy's error page
        throw;
    }
}

std::optional<std::string> Releases::renew_file(const std::string& url, std::uint64_t largest) const {
    const fs::path entry = entry_of_file(cache, url, "");
    const CacheSlot slot(entry, "the download of " + url);
    const fs::path earlier = downloaded_file(entry);
    fs::path file;
    try {
        slot.fill([&](const fs::path&) { file = fetch(*this, reachable_url(*this, url), "", entry, largest); });
    } catch (const TooLarge&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }
    if (!earlier.empty() && earlier != file) fs::remove(earlier);
    return file.filename();
}

bool Releases::has_file(const std::string& url, const std::string& sha256) const {
    return !downloaded_file(entry_of_file(cache, url, sha256)).empty();
}

void Releases::from_conda(const Strings& packages, const Strings& programs, const fs::path& folder,
                          const fs::path& place) const {
    const fs::path entry = cache / ("conda-" + short_digest(join(packages, " ")));
    const CacheSlot slot(entry, "the download from conda-forge");
    slot.ensure([&](const fs::path& staged) {
        if (!find_program("micromamba"))
            refuse("KUBEVIRTCI_BINARY_SOURCE=conda needs micromamba on PATH. Install it, or give official.");
        const fs::path scratch = staged / "conda";
        Command command{.argv = {"micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel",
                                 "conda-forge", "--root-prefix", scratch, "--prefix", scratch / "packages"}};
        append(command.argv, packages);
        run_checked(command);
        copy_missing(programs, scratch / "packages" / place, staged);
        remove_tree(scratch);
    });
    copy_missing(programs, entry, folder);
}

void copy_missing(const Strings& programs, const fs::path& from, const fs::path& folder) {
    for (const auto& program : programs) {
        if (fs::exists(from / program) && !fs::exists(folder / program))
            fs::copy_file(from / program, folder / program);
    }
}

}  // namespace kci
