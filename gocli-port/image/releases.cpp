#include "image/releases.hpp"

#include "base/digest.hpp"
#include "documents/embedded.hpp"
#include "store/cache.hpp"
#include "store/seal.hpp"
#include "system/archive.hpp"
#include "system/download.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

std::string published_checksum(const std::string& url, const std::string& checksums_url) {
    const Strings lines = split(download_text(checksums_url), '\n');
    for (const auto& line : lines) {
        std::string digest = lower(split(line, ' ').front());
        if (is_hex(digest, 64) && (lines.size() == 1 || line.ends_with(url.substr(url.rfind('/') + 1)))) return digest;
    }
    fail<TransportError>("{} holds no SHA-256 for {}", checksums_url, url);
}

/// The file in an entry is named for its digest. Empty if there is none.
fs::path stored_file(const fs::path& entry) {
    for (const auto& file : list_directory(entry)) {
        if (is_hex(file.filename().string(), 64)) return file;
    }
    return {};
}

bool is_whole(const fs::path& file) { return !file.empty() && sha256_of_file(file) == file.filename(); }

std::string reachable_url(const Releases& releases, const std::string& url) {
    if (url.starts_with("http://127.0.0.1:") || url.starts_with("http://localhost:")) return url;
    if (releases.offline && releases.mirror.empty()) {
        refuse(
            "KUBEVIRTCI_OFFLINE=true, and the cache lacks {}. Run `kci addon fetch` while you are online, or set "
            "KUBEVIRTCI_MIRROR.",
            url);
    }
    return mirrored(url, releases.mirror.reveal());
}

fs::path checked_download(const Releases& releases, const fs::path& entry, const Json& release) {
    fs::path stored = stored_file(entry);
    if (is_whole(stored)) return stored;
    if (!stored.empty()) fs::remove(stored);
    const std::string url = reachable_url(releases, release.at("url"));
    const std::string digest = published_checksum(url, reachable_url(releases, release.at("checksums")));
    make_private_directory(entry);
    download(url, digest, entry / digest);
    return entry / digest;
}

fs::path entry_of_file(const fs::path& cache, const std::string& url, const std::string& sha256) {
    std::string name = url.substr(url.rfind('/') + 1, 60);
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return cache / fmt::format("file-{}-{}", name, short_digest(url + sha256));
}

}  // namespace

void Releases::from_makers(const std::string& project, const std::string& version, const Strings& programs,
                           const fs::path& folder, const Strings& extras) const {
    const std::string& program = programs.front();
    const Json release =
        render_template("image/downloads.yaml", {{"version", version}, {"program", program}}).front().at(project);
    const std::string url = release.at("url");
    const fs::path entry = cache / fmt::format("{}-{}-{}", program, version, short_digest(url));
    const Lock lock(lock_of(entry), "the download of " + program);
    fs::path file;
    try {
        file = checked_download(*this, entry, release);
    } catch (const TransportError& error) {
        fail<Unreachable>("cannot download {} {}: {}", program, version, error.what());
    }
    mark_used(entry);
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

void Releases::with_file(const std::string& url, const std::string& sha256,
                         const std::function<void(const fs::path&)>& use) const {
    const fs::path entry = entry_of_file(cache, url, sha256);
    const Lock lock(lock_of(entry), "the download of " + url);
    fs::path file = stored_file(entry);
    const std::string expected = file.empty() ? sha256 : file.filename().string();
    try {
        if (!is_whole(file)) {
            const std::string source = reachable_url(*this, url);
            make_private_directory(entry);
            file = expected.empty() ? download_unpinned(source, entry) : entry / expected;
            if (!expected.empty()) download(source, expected, file);
        }
    } catch (const TransportError& error) {
        fail<Unreachable>("cannot download a file: {}\nCheck the network or KUBEVIRTCI_MIRROR, and try again.",
                          error.what());
    }
    mark_used(entry);
    try {
        use(file);
    } catch (const Error&) {
        if (expected.empty()) fs::remove(file);  // it may be a proxy's error page
        throw;
    }
}

std::optional<std::string> Releases::renew_file(const std::string& url) const {
    const fs::path entry = entry_of_file(cache, url, "");
    const Lock lock(lock_of(entry), "the download of " + url);
    const fs::path earlier = stored_file(entry);
    fs::path file;
    make_private_directory(entry);
    if (breakage_of([&] { file = download_unpinned(reachable_url(*this, url), entry); })) return std::nullopt;
    if (!earlier.empty() && earlier != file) fs::remove(earlier);
    return file.filename();
}

bool Releases::has_file(const std::string& url, const std::string& sha256) const {
    return !stored_file(entry_of_file(cache, url, sha256)).empty();
}

void Releases::from_conda(const Strings& packages, const Strings& programs, const fs::path& folder) const {
    const fs::path entry = cache / ("conda-" + short_digest(join(packages, " ")));
    const Lock lock(lock_of(entry), "the download from conda-forge");
    if (!fs::exists(entry) || damage_in(entry)) {
        if (!find_program("micromamba"))
            refuse("KUBEVIRTCI_BINARY_SOURCE=conda needs micromamba on PATH. Install it, or give official.");
        StagedDirectory staged(entry);
        const fs::path scratch = staged.path() / "conda";
        Command command{.argv = {"micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel",
                                 "conda-forge", "--root-prefix", scratch, "--prefix", scratch / "packages"}};
        append(command.argv, packages);
        run_checked(command);
        copy_missing(programs, scratch / "packages/bin", staged.path());
        remove_tree(scratch);
        seal_folder(staged.path());
        staged.commit();
    }
    mark_used(entry);
    copy_missing(programs, entry, folder);
}

void copy_missing(const Strings& programs, const fs::path& from, const fs::path& folder) {
    for (const auto& program : programs) {
        if (fs::exists(from / program) && !fs::exists(folder / program))
            fs::copy_file(from / program, folder / program);
    }
}

}  // namespace kci
