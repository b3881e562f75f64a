#include "image/image_store.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "documents/embedded.hpp"
#include "image/base_layer.hpp"
#include "image/driver_layer.hpp"
#include "image/provider_layer.hpp"
#include "store/cache.hpp"
#include "store/seal.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// Raise it when the code that assembles a layer changes what the layer holds.
constexpr int assembly_revision = 1;
/// The same, for a change after which the released layers are still of use.
constexpr int present_revision = 1;

bool is_imported(const fs::path& layer) { return contains(layer.filename().string(), "-imported-"); }

bool is_whole_layer(const fs::path& layer) { return fs::exists(layer) && !damage_in_entry(layer); }

CacheSlot ensure_layer(const fs::path& layer, const std::string& title, const CacheSlot::Fill& build) {
    CacheSlot slot(layer, title);
    slot.ensure([&](const fs::path& folder) {
        if (const auto damage = fs::exists(layer) ? damage_in_entry(layer) : std::nullopt) {
            if (is_imported(layer)) throw Damaged(damage_with_remedy(layer, *damage));
            note(fmt::format("Building a part of the node image again, because {}.", *damage));
            remove_tree(layer);
        }
        build(folder);
    });
    return slot;
}

CacheSlot ensure_part(const fs::path& layer, const std::string& phase, const CacheSlot::Fill& build) {
    return ensure_layer(layer, layer.filename(),
                        [&](const fs::path& folder) { in_phase(phase, [&] { build(folder); }); });
}

/// Of those of `programs` that a user's folder has. Empty for no folder.
std::string digest_of(const fs::path& folder, const Strings& programs) {
    std::string digest;
    for (const auto& program : programs) {
        if (!folder.empty() && fs::exists(folder / program))
            digest = short_digest(digest + program + remembered_sha256(folder / program));
    }
    return digest;
}

}  // namespace

std::string remembered_sha256(const fs::path& file) {
    static std::map<std::tuple<fs::path, std::uint64_t, fs::file_time_type>, std::string> known;
    std::string& digest = known[{file, fs::file_size(file), fs::last_write_time(file)}];
    return digest.empty() ? digest = sha256_of_file(file) : digest;
}

ImageStore::ImageStore(fs::path folder, ImageRecipe recipe, fs::path programs)
    : folder_(std::move(folder)),
      programs_(std::move(programs)),
      recipe_(std::move(recipe)),
      base_key_(base_layer_key(recipe_.runtime.runtime)),
      own_build_digest_(digest_of(recipe_.sources.own_folder, usable_programs())),
      own_runtime_digest_(digest_of(recipe_.runtime.own_folder, recipe_.runtime.usable_programs())) {}

fs::path ImageStore::base_layer() const { return folder_ / ("base-" + base_key_); }

fs::path ImageStore::layer_from(BinarySource source, Edition edition) const {
    // The first edition took conda-forge's patch from either source.
    const Provider provider = as_given_by(edition == Edition::first ? BinarySource::conda : source, recipe_.provider);
    fs::path imported =
        imported_layer(folder_, provider.name, minor_of(provider.kubernetes), recipe_.runtime.runtime.name);
    if (own_build_digest_.empty() && own_runtime_digest_.empty() && fs::exists(imported)) return imported;
    Json key{assembly_revision, base_key_, provider.kubernetes, provider.sources, source == BinarySource::conda};
    if (!own_build_digest_.empty()) key.push_back(own_build_digest_);
    if (!recipe_.runtime.is_debians()) key.push_back(Json::array({recipe_.runtime.version, own_runtime_digest_}));
    if (edition == Edition::present)
        key.push_back(
            Json::array({present_revision, cni_plugins_version(source), embedded_tree("templates/image/provider")}));
    return folder_ / fmt::format("{}-{}", provider.name, short_digest(key.dump()));
}

fs::path ImageStore::tailored(const fs::path& plain) const {
    if (!recipe_.tailoring.is_wanted()) return plain;
    std::string origin = plain.filename();
    // Every import has the same name.
    if (is_imported(plain)) breakage_of([&] { origin = read_image_facts(plain).id; });
    return folder_ /
           fmt::format("{}-tailored-{}", recipe_.provider.name, short_digest(origin + recipe_.tailoring.key()));
}

std::optional<fs::path> ImageStore::import_below() const {
    const fs::path plain = layer_from(source());
    return recipe_.tailoring.is_wanted() && is_imported(plain) ? std::optional(plain) : std::nullopt;
}

BinarySource ImageStore::source() const {
    for (const auto source : recipe_.sources.in_turn) {
        if (const fs::path plain = layer_from(source); fs::exists(plain) || fs::exists(tailored(plain))) return source;
    }
    return recipe_.sources.in_turn.front();
}

std::string ImageStore::kubernetes() const {
    std::string version = as_given_by(source(), recipe_.provider).kubernetes;
    const fs::path layer = fs::exists(provider_layer()) ? provider_layer() : layer_from(source());
    breakage_of([&] { version = kubernetes_in(read_image_facts(layer).variables); });
    return version;
}

std::optional<ImageFacts> ImageStore::cached_facts() const {
    return is_whole_layer(provider_layer()) ? std::optional(read_image_facts(provider_layer())) : std::nullopt;
}

Strings ImageStore::damages() const {
    const fs::path layer = provider_layer();
    const auto damage = fs::exists(layer) ? damage_in_entry(layer) : std::nullopt;
    return damage ? Strings{damage_with_remedy(layer, *damage)} : Strings();
}

std::vector<ImageStore::SharedLayer> ImageStore::possible_layers() const {
    std::vector<SharedLayer> layers;
    for (const auto source : recipe_.sources.in_turn) {
        if (const fs::path layer = tailored(layer_from(source)); recipe_.tailoring.is_wanted())
            layers.push_back({layer.filename(), layer});
    }
    for (const auto edition : {Edition::present, Edition::first}) {
        for (const auto source : recipe_.sources.in_turn)
            layers.push_back({layer_from(source, edition).filename(), layer_from(source)});
    }
    const Provider& provider = recipe_.provider;
    const fs::path imported =
        imported_layer(folder_, provider.name, minor_of(provider.kubernetes), recipe_.runtime.runtime.name);
    if (own_build_digest_.empty() && own_runtime_digest_.empty()) layers.push_back({imported.filename(), imported});
    return layers;
}

fs::path ImageStore::kernel_in(const fs::path& provider_layer) const {
    return provider_layer / ("vmlinuz-" + name_of(recipe_.kernel));
}

std::vector<ModuleLayer> ImageStore::module_layers_for(const fs::path& provider_layer) const {
    std::vector<ModuleLayer> layers;
    for (const auto& source : recipe_.modules)
        layers.push_back({source, folder_ / module_layer_name(source, kernel_in(provider_layer))});
    return layers;
}

bool ImageStore::needs_base_build() const {
    const fs::path plain = layer_from(source());
    return !is_imported(plain) &&
           std::ranges::none_of(std::array{provider_layer(), plain, base_layer()}, is_whole_layer);
}

bool ImageStore::needs_bootstrap() const {
    return needs_base_build() || needs_module_build() ||
           (recipe_.tailoring.needs_packages() && !is_whole_layer(provider_layer()));
}

bool ImageStore::needs_module_build() const {
    return !recipe_.modules.empty() && !(is_whole_layer(provider_layer()) &&
                                         std::ranges::all_of(module_layers(), is_whole_layer, &ModuleLayer::folder));
}

ImageFacts ImageStore::fetch_binaries(const fs::path& folder, BinarySource source) const {
    const Provider provider = as_given_by(source, recipe_.provider);
    ImageFacts facts;
    const std::string origin = source == BinarySource::conda ? " from conda-forge" : " from its official release";
    in_phase("Fetching Kubernetes " + provider.kubernetes + (own_build_digest_.empty() ? origin : ""), [&] {
        copy_own_runtime(recipe_.runtime, folder / "bin");
        gather_binaries(provider, recipe_.sources, source, folder / "bin");
        facts = inspect_binaries(folder, recipe_.provider);
        facts.runtime = recipe_.runtime.runtime.name;
        facts.source = name_of(source);
    });
    return facts;
}

CacheSlot ImageStore::ensure_base() const {
    return ensure_part(base_layer(), "Building the Debian base image (once)", [&](const fs::path& into) {
        build_base_layer(into, recipe_.runtime.runtime, recipe_.debian_mirror);
    });
}

void ImageStore::build_provider(const fs::path& folder, BinarySource source, const HostFacts& host,
                                const Acceptance& accept) const {
    const ImageFacts facts = fetch_binaries(folder, source);
    accept(facts);
    fetch_runtime(recipe_.runtime, recipe_.provider, recipe_.sources.releases, folder / "bin");
    const CacheSlot base = ensure_base();
    in_phase(fmt::format("Building the {} node image (once)", recipe_.provider.name),
             [&] { build_provider_layer(folder, base_layer(), facts, host); });
}

NodeImage ImageStore::ensure(const HostFacts& host, const Acceptance& accept) const {
    NodeImage image = ensure_without_driver(host, accept);
    ensure_driver_layer(folder_, programs_, image);
    return image;
}

void ImageStore::from_any_source(BinarySource first, const std::function<void(BinarySource)>& build) const {
    const BinarySource last = recipe_.sources.in_turn.back();
    try {
        return build(first);
    } catch (const Unreachable& error) {
        if (first == last) {
            fail("{}\nCheck the network, or set KUBEVIRTCI_MIRROR or KUBEVIRTCI_KUBERNETES_DIR.", error.what());
        }
        note(fmt::format("Changing to KUBEVIRTCI_BINARY_SOURCE={}: {}", name_of(last), error.what()));
    }
    build(last);
}

NodeImage ImageStore::ensure_without_driver(const HostFacts& host, const Acceptance& accept) const {
    NodeImage image;
    from_any_source(source(), [&](BinarySource from) { image = ensure_from(from, host, accept); });
    return image;
}

Release ImageStore::release_from(BinarySource source) const {
    const Provider provider = as_given_by(source, recipe_.provider);
    const std::string id =
        short_digest(Json{assembly_revision, base_key_, provider.kubernetes, provider.sources, name_of(source)}.dump());
    return {id, folder_ / ("release-" + id)};
}

std::optional<Release> ImageStore::cached_release() const {
    for (const auto source : recipe_.sources.in_turn) {
        Release release = release_from(source);
        if (!is_whole_layer(release.folder)) continue;
        release.facts = read_image_facts(release.folder, release_facts_file);
        return release;
    }
    return std::nullopt;
}

std::vector<ImageStore::SharedLayer> ImageStore::possible_releases() const {
    std::vector<SharedLayer> layers;
    for (const auto source : recipe_.sources.in_turn) {
        const fs::path folder = release_from(source).folder;
        layers.push_back({folder, folder});
    }
    return layers;
}

Release ImageStore::ensure_release(std::vector<CacheSlot>& locks) const {
    const auto cached = cached_release();
    from_any_source(cached ? *named<BinarySource>(cached->facts.source) : source(), [&](BinarySource from) {
        const auto build = [&](const fs::path& folder) {
            const ImageFacts facts = fetch_binaries(folder, from);
            const CacheSlot base = ensure_base();
            in_phase("Packing it for the nodes (once)", [&] { build_release_layer(folder, base_layer(), facts); });
        };
        locks.push_back(ensure_layer(release_from(from).folder, "the programs of " + recipe_.provider.name, build));
    });
    return cached_release().value();
}

NodeImage ImageStore::ensure_from(BinarySource source, const HostFacts& host, const Acceptance& accept) const {
    const fs::path plain = layer_from(source);
    const std::string title = "the node image of " + recipe_.provider.name;
    const auto ensure_plain = [&] {
        return ensure_layer(plain, title,
                            [&](const fs::path& folder) { build_provider(folder, source, host, accept); });
    };
    const auto tailor = [&](const fs::path& folder) {
        const CacheSlot original = ensure_plain();
        accept(read_image_facts(plain));
        in_phase(fmt::format("Giving the node image {} (once)", recipe_.tailoring.title()),
                 [&] { build_tailored_layer(folder, plain, recipe_.tailoring, host, recipe_.debian_mirror); });
    };
    NodeImage image{.provider_layer = tailored(plain)};
    image.locks.push_back(image.provider_layer == plain ? ensure_plain()
                                                        : ensure_layer(image.provider_layer, title, tailor));
    if (const auto imported = import_below()) mark_used(*imported);
    image.facts = read_image_facts(image.provider_layer);
    accept(image.facts);
    image.modules = module_layers_for(image.provider_layer);
    auto in_locking_order = image.modules;
    std::ranges::sort(in_locking_order, {}, &ModuleLayer::folder);
    for (const auto& layer : in_locking_order) {
        image.locks.push_back(ensure_part(
            layer.folder, fmt::format("Compiling {} (once)", layer.source.title), [&](const fs::path& folder) {
                build_module_layer(folder, layer.source, kernel_in(image.provider_layer), recipe_.debian_mirror);
            }));
    }
    return image;
}

void ensure_driver_layer(const fs::path& store, const fs::path& programs, NodeImage& image) {
    if (const auto build = find_driver_build(programs)) {
        image.driver_digest = short_digest(
            Json{assembly_revision, build->digest(), sha256_of_file(image.provider_layer / "busybox")}.dump());
        image.driver_layer = store / ("driver-" + image.driver_digest);
        image.locks.push_back(ensure_part(image.driver_layer, "Packing the driver", [&](const fs::path& folder) {
            build_driver_layer(folder, *build, image.provider_layer);
        }));
        return;
    }
    if (!fs::exists(image.provider_layer / "driver.tar")) {
        fail(
            "kci-dra-driver, nvme-probe and kci-network-policy are not beside {}. Build or install them with kci, or "
            "use `kci image "
            "import`.",
            (programs / "kci").string());
    }
    image.driver_layer = image.provider_layer;
    image.driver_digest =
        sha256_of_file(image.driver_layer / "driver.tar") + sha256_of_file(image.driver_layer / "tools.tar");
}

void adopt_image(const NodeImage& image, Kernel kernel, const fs::path& folder) {
    make_private_directory(folder);
    for (const char* name : {"base.qcow2", "provider.qcow2", "kubectl", "busybox", "busybox-applets"})
        link_or_copy(image.provider_layer / name, folder / name);
    for (const std::string name : {"vmlinuz", "initrd"})
        link_or_copy(image.provider_layer / (name + "-" + name_of(kernel)), folder / name);
    for (const auto& name : driver_layer_files) link_or_copy(image.driver_layer / name, folder / name);
    int own_folders = 100;
    for (const auto& layer : image.modules) {
        const std::string prefix = layer.source.is_own ? fmt::format("own-{}-", ++own_folders) : "";
        for (const auto& file : module_files_in(layer.folder))
            link_or_copy(file, folder / (prefix + file.filename().string()));
    }
    seal_copies(image.provider_layer, folder, node_disk_files);
    for (const auto& release : image.releases) adopt_release(release, {folder.parent_path()});
}

void adopt_release(const Release& release, const ClusterPaths& cluster) {
    for (const auto& name : release_layer_files)
        link_or_copy(release.folder / name, cluster.release_file(release.id, name));
}

std::string damage_with_remedy(const fs::path& layer, const std::string& damage) {
    return fmt::format("the cached node image is damaged: {}. {}", damage,
                       is_imported(layer) ? "Import it again, or remove it with `kci image prune`."
                                          : "`kci up` or `kci image build` builds it again.");
}

fs::path imported_layer(const fs::path& store, const std::string& provider, const std::string& minor,
                        const std::string& runtime) {
    return store / fmt::format("{}-imported-{}{}", provider, minor, runtime == default_runtime ? "" : "-" + runtime);
}

}  // namespace kci
