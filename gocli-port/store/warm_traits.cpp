#include "store/warm_traits.hpp"

#include "base/digest.hpp"
#include "store/format.hpp"
#include "system/waiting.hpp"

namespace kci {

void fields(Codec& codec, WarmTraits& value) { codec.required("traits", value.by_name); }

namespace {

const Format traits_format;
const std::string traits_name = "traits.json";

Strings differences(const WarmTraits& wanted, WarmTraits stored) {
    Strings names;
    for (const auto& [name, digest] : wanted.by_name) {
        if (name != any_setting && stored.by_name[name] != digest) names.push_back(name);
    }
    return names.empty() ? Strings{any_setting} : names;
}

}  // namespace

std::string WarmTraits::key() const { return short_digest(Json(by_name).dump()); }

void write_warm_traits(const fs::path& entry, const WarmTraits& traits) {
    traits_format.write(entry / traits_name, traits);
}

std::string why_no_entry(const Folders& folders, const std::string& provider, const WarmTraits& wanted) {
    Strings fewest;
    for (const auto& entry : list_directory(folders.warm())) {
        if (!entry.filename().string().starts_with(provider + "-") || entry.extension() == StagedDirectory::suffix)
            continue;
        breakage_of([&] {
            const Strings names = differences(wanted, traits_format.read<WarmTraits>(entry / traits_name));
            if (fewest.empty() || names.size() < fewest.size()) fewest = names;
        });
    }
    if (fewest.empty()) return fmt::format("the cache has no warm entry of {} that this kci has saved", provider);
    return "the nearest warm entry differs in " + join(fewest, ", and in ");
}

}  // namespace kci
