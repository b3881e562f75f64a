#include "store/warm_traits.hpp"

#include "base/digest.hpp"
#include "store/format.hpp"
#include "store/saved_image.hpp"
#include "system/waiting.hpp"

namespace kci {

void fields(Codec& codec, WarmTraits& value) {
    codec.required("traits", value.by_name);
    codec.optional("family", value.family);
    codec.optional("nodes", value.nodes);
    codec.optional("manifests", value.manifests);
    codec.optional("driver", value.driver);
    codec.optional("has_topology", value.has_topology);
    codec.optional("has_driver", value.has_driver);
}

namespace {

const Format traits_format;

Strings differing_traits(const WarmTraits& wanted, WarmTraits stored) {
    Strings names;
    for (const auto& [name, digest] : wanted.by_name) {
        if (name != any_setting && stored.by_name[name] != digest) names.push_back(name);
    }
    return names.empty() ? Strings{any_setting} : names;
}

}  // namespace

std::string WarmTraits::key() const { return short_digest(Json(by_name).dump() + family); }

bool WarmTraits::has_node_of(const WarmTraits& wanted, int node) const {
    return node <= std::ssize(nodes) && node <= std::ssize(wanted.nodes) && nodes[node - 1] == wanted.nodes[node - 1];
}

std::optional<int> WarmTraits::distance_to(const WarmTraits& wanted) const {
    constexpr int new_control_plane_node = 100, new_worker = 10, new_driver = 5;
    if (family != wanted.family) return std::nullopt;
    // A topology leaves files, classes and labels behind, which nothing would take away.
    if (has_topology && (manifests != wanted.manifests || !has_node_of(wanted, 1))) return std::nullopt;
    int distance = driver == wanted.driver && has_driver == wanted.has_driver ? 0 : new_driver;
    for (int node = 1; node <= std::max(std::ssize(nodes), std::ssize(wanted.nodes)); ++node) {
        if (has_node_of(wanted, node)) continue;
        distance += node == 1 ? new_control_plane_node : node <= std::ssize(wanted.nodes) ? new_worker : 1;
    }
    return distance;
}

void write_warm_traits(const fs::path& entry, const WarmTraits& traits) {
    traits_format.write(entry / traits_file, traits);
}

WarmTraits parse_warm_traits(const std::string& text, const std::string& origin) {
    WarmTraits traits;
    traits_format.parse(text, origin, [&](Json content) { traits = Codec::decode<WarmTraits>(std::move(content)); });
    return traits;
}

bool has_expired(std::int64_t created) { return std::chrono::seconds(unix_time() - created) > warm_lifetime; }

std::map<fs::path, WarmTraits> stored_warm_traits(const Folders& folders, const std::string& provider) {
    std::map<fs::path, WarmTraits> found;
    for (const auto& entry : list_directory(folders.warm())) {
        if (!entry.filename().string().starts_with(provider + "-") || entry.extension() == StagedDirectory::suffix)
            continue;
        breakage_of([&] {
            if (!has_expired(read_saved_contents(entry).created))
                found.emplace(entry, traits_format.read<WarmTraits>(entry / traits_file));
        });
    }
    return found;
}

std::string differences(const WarmTraits& wanted, const WarmTraits& stored) {
    return join(differing_traits(wanted, stored), ", and in ");
}

std::string why_no_entry(const Folders& folders, const std::string& provider, const WarmTraits& wanted) {
    const auto stored = stored_warm_traits(folders, provider);
    const auto closest = std::min_element(stored.begin(), stored.end(), [&](const auto& one, const auto& other) {
        return differing_traits(wanted, one.second).size() < differing_traits(wanted, other.second).size();
    });
    if (stored.empty())
        return fmt::format("the cache has no warm entry of {} that this kci has saved in the last {} days", provider,
                           warm_lifetime.count());
    return "the nearest warm entry differs in " + differences(wanted, closest->second);
}

}  // namespace kci
