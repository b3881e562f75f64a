#include "store/shared_cache.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "model/image_name.hpp"
#include "settings/shown_values.hpp"
#include "settings/values.hpp"
#include "store/packed_folder.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

bool names_a_registry(const std::string& reference) {
    const std::string host = reference.substr(0, reference.find('/'));
    if (std::error_code unseen; host.empty() || host[0] == '.' || host[0] == '~' || fs::exists(host, unseen))
        return false;
    return host == "localhost" || contains(host, ":") || (contains(host, ".") && host != reference);
}

}  // namespace

SharedCache::SharedCache(const std::string& reference, const std::string& setting, const Folders& folders)
    : downloads_(folders.downloads()) {
    const auto refuse_it = [&] {
        refuse(
            "{}=\"{}\" is not valid. Give a folder such as ./cache, or a repository such as registry.example/ci/kci.",
            setting, printable(reference));
    };
    std::string rest = trim(reference);
    if (const std::string shown = with_masked_login(rest);
        shown != rest && contains(rest.substr(0, rest.rfind('@')), ":"))
        refuse("{}=\"{}\" has a login in it. Take it out, and use `skopeo login`.", setting, printable(shown));
    for (const std::string scheme : {"oci://", "docker://"}) {
        if (!rest.starts_with(scheme)) continue;
        rest.erase(0, scheme.size());
        is_folder_ = false;
    }
    if (rest.empty() || contains(rest, "://")) refuse_it();
    is_folder_ = is_folder_ && !names_a_registry(rest);
    if (is_folder_) {
        place_ = parse_value({.type = ValueType::path}, rest, setting);
        if (std::error_code unseen; fs::exists(place_, unseen) && !fs::is_directory(place_)) refuse_it();
        return;
    }
    while (rest.ends_with('/')) rest.pop_back();
    const auto image = ImageName::parse(rest);
    constexpr std::size_t longest_tag = 16;  // a name must fit behind it
    if (!image || !contains(rest, "/") || !image->digest.empty() || image->tag.size() > longest_tag) refuse_it();
    place_ = image.value().registry + "/" + image.value().repository;
    if (rest.rfind(':') != rest.npos && rest.rfind(':') > rest.rfind('/')) prefix_ = image.value().tag + "_";
}

std::string SharedCache::in_registry(const std::string& name) const {
    return fmt::format("docker://{}:{}{}", place_, prefix_, name);
}

std::string SharedCache::skopeo(const Strings& words, const std::string& tls_option, const fs::path& folder) const {
    Strings all{words.front() == "copy" ? "--command-timeout=1h" : "--command-timeout=30s"};
    append(all, words);
    if (is_on_loopback(place_)) all.push_back(tls_option + "=false");
    try {
        return run_skopeo(all, folder);
    } catch (const Error& error) {
        const std::string said = lower(error.what());
        const Strings refusals{"unauthorized", "authentication required", "denied", "401 (", "403 ("};
        if (std::none_of(refusals.begin(), refusals.end(), [&](const auto& sign) { return contains(said, sign); }))
            throw;
        fail<NotLetIn>("{}\nRun `skopeo login {}`. skopeo cannot read a login that Docker keeps in a keychain.",
                       error.what(), place_.substr(0, place_.find('/')));
    }
}

void SharedCache::with_scratch(const std::string& name, const std::function<void(const fs::path&)>& work) const {
    const fs::path folder = downloads_ / ("shared-" + short_digest(name));
    const Lock lock(lock_of(folder), "the transfer of " + name);
    const StagedDirectory scratch(folder);
    work(scratch.path());
}

Strings SharedCache::names() const {
    Strings found;
    if (is_folder_) {
        for (const auto& folder : list_directory(place_)) {
            if (fs::exists(folder / packed_manifest)) found.push_back(folder.filename());
        }
        return found;
    }
    try {
        const Json listing = parse_json(skopeo({"list-tags", "docker://" + place_}, "--tls-verify"), "skopeo's list");
        for (const std::string tag : dig(listing, "/Tags")) {
            if (tag.starts_with(prefix_)) found.push_back(tag.substr(prefix_.size()));
        }
    } catch (const NotLetIn&) {
        throw;
    } catch (const Error& error) {
        // A repository exists only after the first push.
        if (!contains(error.what(), "404") && !contains(error.what(), "name unknown")) throw;
    }
    return found;
}

SharedCache::Notes SharedCache::notes_of(const std::string& name) const {
    return packed_notes(is_folder_ ? read_packed_manifest(fs::path(place_) / name)
                                   : skopeo({"inspect", "--raw", in_registry(name)}, "--tls-verify"));
}

bool SharedCache::is_whole(const std::string& name) const {
    return !is_folder_ || has_whole_blobs(fs::path(place_) / name);
}

void SharedCache::push(const std::string& name, const fs::path& source, const Notes& notes) const {
    if (is_folder_) {
        const fs::path folder = fs::path(place_) / name;
        make_private_directory(place_);  // its owner may open it to others
        fs::create_directory(folder);
        const Lock lock(lock_of(folder), "another push of " + name);
        return pack_folder(source, folder, notes);
    }
    with_scratch(name, [&](const fs::path& scratch) {
        pack_folder(source, scratch, notes);
        std::ignore = skopeo({"copy", "--quiet", "--retry-times=3", "--preserve-digests", "dir:.", in_registry(name)},
                             "--dest-tls-verify", scratch);
    });
}

void SharedCache::pull(const std::string& name, const fs::path& target) const {
    if (is_folder_) return unpack_folder(fs::path(place_) / name, target);
    with_scratch(name, [&](const fs::path& scratch) {
        std::ignore = skopeo({"copy", "--quiet", "--retry-times=3", "--preserve-digests", in_registry(name), "dir:."},
                             "--src-tls-verify", scratch);
        unpack_folder(scratch, target);
    });
}

}  // namespace kci
