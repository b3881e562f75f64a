#include "lifecycle/cache_sharing.hpp"

#include "base/digest.hpp"
#include "image/base_layer.hpp"
#include "settings/values.hpp"
#include "store/saved_driver.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

std::string name_of_layer(const fs::path& layer) { return "image-" + layer.filename().string(); }

/// The family comes first, so that a list of names shows which entries are worth a closer look.
std::string name_of_entry(const std::string& family, const fs::path& entry) {
    return fmt::format("warm-{}-{}", family, entry.filename().string());
}

const std::string family_with_addons = "addons";

/// An expired entry makes way for a shared one.
bool is_at_hand(const WarmEntry& entry) {
    breakage_of([&] {
        if (entry.exists() && has_expired(read_saved_contents(entry.folder()).created))
            SavedImage::remove(entry.folder());
    });
    return entry.exists();
}

bool is_worth_sharing(const CacheEntry& entry, const Pushing& what) {
    if (entry.kind == CacheEntry::Kind::warm) return what.entries && !holds_own_driver(entry.folder);
    return entry.kind == CacheEntry::Kind::image && kind_of_entry(entry.folder).is_shared;
}

/// The folders of the cache that an `up` with these settings uses.
std::vector<fs::path> used_by(const Request& request, const Pushing& what) {
    const ImageStore& images = request.images;
    if (!fs::exists(images.provider_layer())) return {};
    std::vector folders{images.provider_layer()};
    if (!images.cached_facts()) return folders;
    if (const auto imported = images.import_below()) folders.push_back(*imported);
    for (const auto& layer : images.module_layers()) {
        if (!layer.source.is_own || what.with_secrets) folders.push_back(layer.folder);
    }
    for (const auto& older : request.older_kubelets) {
        if (const auto release = older.cached_release()) folders.push_back(release->folder);
    }
    if (!what.entries || images.needs_module_build()) return folders;
    if (!request.plan.secret_sources.empty() && !what.with_secrets) {
        note(fmt::format("Leaving out the warm entries, which may hold a secret from {}. --with-secrets pushes them.",
                         join(request.plan.secret_sources, ", ")));
        return folders;
    }
    const auto bare = WarmEntry::of(request, images.ensure(request.host, [](const ImageFacts&) {}));
    if (!bare) return folders;
    if (!bare->exists()) note("The cache has no warm entry for these settings. `kci up` makes one.");
    folders.push_back(bare->folder());
    if (!request.plan.addons.empty()) folders.push_back(bare->with_addons().folder());
    return folders;
}

struct Label {
    std::string name;
    SharedCache::Notes notes;  // "id" tells two builds under one name apart
};

Label label_whole(const CacheEntry& entry) {
    const fs::path& folder = entry.folder;
    if (entry.kind == CacheEntry::Kind::image) {
        if (const auto damage = damage_in_entry(folder)) throw Damaged(*damage);
        if (fs::exists(folder / "image.json")) require_no_mirror_login(folder);
        return {name_of_layer(folder),
                {{"id", fs::exists(folder / "image.json") ? read_image_facts(folder).id : "any"}}};
    }
    const SavedImage image = SavedImage::lease(folder).value();
    if (!image.is_mapped()) fail("an older kci saved it");
    if (has_expired(image.contents.created)) fail("it has expired");
    image.check_mapped_files();
    const std::string traits = read_file_or_empty(folder / traits_file);
    return {name_of_entry(traits.empty() ? family_with_addons : parse_warm_traits(traits, folder).family, folder),
            {{"id", sha256_of_file(folder / "saved.json")},
             {"created", std::to_string(image.contents.created)},
             {"traits", traits}}};
}

}  // namespace

std::vector<Pushed> push_cache(const Folders& folders, const SharedCache& shared, const Pushing& what) {
    auto entries = cache_entries(folders);
    const auto used = what.only_for != nullptr ? used_by(*what.only_for, what) : std::vector<fs::path>();
    std::erase_if(entries, [&](const CacheEntry& entry) {
        return !is_worth_sharing(entry, what) || (what.only_for != nullptr && !includes(used, entry.folder));
    });
    if (entries.empty())
        fail("the cache {} holds no node image to push. Run `kci up` or `kci image build` first.",
             folders.cache.string());
    // Images first, since an entry is of no use without its own.
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& one, const auto& other) { return one.kind < other.kind; });
    Strings present;
    try {
        present = shared.names();
    } catch (const NotLetIn&) {
        // So Quay answers for a repository that the first push will make. A wrong login fails that push too.
    }
    std::vector<Pushed> pushed;
    for (const auto& entry : entries) {
        const std::string title = entry.folder.filename();
        const CacheSlot lease(entry.folder, title, Lock::Mode::shared);
        Label label;
        if (const auto problem = breakage_of([&] { label = label_whole(entry); })) {
            note(fmt::format("Leaving out {}: {}", title, *problem));
            continue;
        }
        bool was_there = false;
        if (includes(present, label.name))
            breakage_of([&] {
                const bool same = shared.notes_of(label.name)["id"] == label.notes.at("id");
                if (!same && entry.kind == CacheEntry::Kind::image)
                    warn(fmt::format(
                        "this replaces another build of {}, whose shared entries then fit no job. To add to them "
                        "instead, set KUBEVIRTCI_CACHE_FROM for the `up` before a push.",
                        title));
                was_there = same && shared.is_whole(label.name);
            });
        if (!was_there) in_phase("Pushing " + title, [&] { shared.push(label.name, entry.folder, label.notes); });
        pushed.push_back({entry, was_there});
    }
    return pushed;
}

CacheSource::CacheSource(const Request& request) : request_(request) {
    if (request.settings.is_set("KUBEVIRTCI_CACHE_FROM"))
        shared_.emplace(request.settings.text("KUBEVIRTCI_CACHE_FROM"), "KUBEVIRTCI_CACHE_FROM", request.folders);
}

const Strings& CacheSource::names() {
    if (names_) return *names_;
    const auto fault = breakage_of([&] { names_.emplace() = shared_.value().names(); });
    if (fault) note(fmt::format("Going on without the shared cache {}: {}", shared_.value().title(), *fault));
    unreachable_ = fault.has_value();
    return names_ ? *names_ : names_.emplace();
}

bool CacheSource::take(const std::string& name, const fs::path& folder, const std::string& title) {
    if (!includes(names(), name)) return false;
    const SharedCache& shared = shared_.value();
    const auto fault = breakage_of([&] {
        CacheSlot(folder, title).ensure([&](const fs::path& staged) {
            const bool is_warm = folder.parent_path() == request_.folders.warm();
            if (is_warm && has_expired(to_integer(shared.notes_of(name)["created"]).value_or(0)))
                fail("it has expired");
            in_phase(fmt::format("Taking {} from the shared cache", title), [&] { shared.pull(name, staged); });
        });
    });
    if (fault) note(fmt::format("Not using {} of the shared cache {}: {}", title, shared.title(), *fault));
    return !fault;
}

bool CacheSource::take_layer(const std::vector<ImageStore::SharedLayer>& possible, const std::string& title) {
    for (const auto& layer : possible) {
        if (take(name_of_layer(layer.name), layer.folder, title)) return true;
    }
    if (!unreachable_)
        note(fmt::format("Building {}, because the shared cache {} has none to use.", title, shared_.value().title()));
    return false;
}

bool CacheSource::take_node_image() {
    if (!shared_) return false;
    const ImageStore& images = request_.images;
    const std::string title = "the node image";
    if (!images.cached_facts() && take_layer(images.possible_layers(), title) && !images.cached_facts())
        take(name_of_layer(images.provider_layer()), images.provider_layer(), title);  // named after the import
    for (const auto& older : request_.older_kubelets) {
        if (!older.cached_release()) take_layer(older.possible_releases(), "an older kubelet");
    }
    if (!images.cached_facts()) return true;
    for (const auto& [source, folder] : images.module_layers()) {
        if (!fs::exists(folder) || damage_in_entry(folder)) take_layer({{folder.filename(), folder}}, source.title);
    }
    return true;
}

std::optional<std::string> CacheSource::nearest_to(const WarmEntry& wanted) {
    const auto local = wanted.nearest();
    std::optional<int> least = local ? local->second.distance_to(wanted.traits()) : std::nullopt;
    std::optional<std::string> best;
    for (const auto& name : names()) {
        if (!name.starts_with(name_of_entry(wanted.traits().family, "")) ||
            !is_safe_name(name.substr(name.find('-', 5) + 1)))
            continue;
        breakage_of([&] {
            auto notes = shared_.value().notes_of(name);
            const auto distance = parse_warm_traits(notes["traits"], name).distance_to(wanted.traits());
            if (!distance || (least && *distance >= *least) || has_expired(to_integer(notes["created"]).value_or(0)))
                return;
            least = distance;
            best = name;
        });
    }
    return best;
}

void CacheSource::take_warm_entry(const WarmEntry& bare, const std::optional<WarmEntry>& whole) {
    const std::string title = "a warm entry";
    if (!shared_ || (whole && is_at_hand(*whole))) return;
    if (whole && take(name_of_entry(family_with_addons, whole->folder()), whole->folder(), title))
        return whole->make_room();
    const std::string& family = bare.traits().family;
    if (is_at_hand(bare)) return;
    const std::string exact = name_of_entry(family, bare.folder());
    if (take(exact, bare.folder(), title)) return bare.make_room();
    if (const auto name = nearest_to(bare); name && name != exact) {
        take(*name, request_.folders.warm() / name->substr(name_of_entry(family, "").size()), title);
    } else if (!unreachable_ && !includes(names(), exact)) {
        note(fmt::format("The shared cache {} has no warm entry for this cluster, image and QEMU.", shared_->title()));
    }
}

}  // namespace kci
