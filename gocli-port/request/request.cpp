#include "request/request.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "plan/addon_catalogue.hpp"
#include "plan/provider.hpp"
#include "plan/skew.hpp"
#include "plan/variables.hpp"
#include "request/addon_request.hpp"
#include "request/driver_request.hpp"
#include "request/host_folders.hpp"
#include "request/kernel_request.hpp"
#include "request/module_request.hpp"
#include "request/topology_request.hpp"
#include "store/secrets.hpp"
#include "store/shared_cache.hpp"
#include "supply/driver_package.hpp"
#include "system/process.hpp"
#include "vm/host.hpp"

namespace kci {
namespace {

/// A user's build decides the version, and with it which provider's data applies.
Provider provider_for_own_build(const Settings& settings, Provider provider) {
    const std::string version = own_build_version(settings.text("KUBEVIRTCI_KUBERNETES_DIR"));
    const auto providers = all_providers(settings);
    const auto fits = [&](const Provider& candidate) { return minor_of(candidate.kubernetes) == minor_of(version); };
    if (!fits(provider)) {
        const auto match = std::find_if(providers.begin(), providers.end(), fits);
        if (match == providers.end()) {
            refuse("{} holds Kubernetes {}, and no provider is for that minor. Write one in KUBEVIRTCI_PROVIDERS_DIR.",
                   settings.quote("KUBEVIRTCI_KUBERNETES_DIR"), version);
        }
        provider = *match;
    }
    provider = as_given_by(BinarySource::official, provider);
    provider.kubernetes = version;
    return provider;
}

std::vector<BinarySource> sources_in_turn(const Settings& settings, const Provider& provider) {
    using enum BinarySource;
    const auto chosen = named<BinarySource>(settings.text("KUBEVIRTCI_BINARY_SOURCE"));
    if (chosen == conda && !provider.sources.contains("conda")) {
        refuse("{} cannot be met: conda-forge has no Kubernetes for {}. Give official.",
               settings.quote("KUBEVIRTCI_BINARY_SOURCE"), provider.name);
    }
    if (chosen) return {*chosen};
    if (!provider.sources.contains("conda") || !find_program("micromamba")) return {official};
    // Such a host seldom reaches the releases, while micromamba is often set up with a mirror of its own.
    if (settings.on("KUBEVIRTCI_OFFLINE") && !settings.is_set("KUBEVIRTCI_MIRROR")) return {conda};
    return {official, conda};
}

Releases releases_for(const Settings& settings, const Folders& folders) {
    return {{folders.downloads(), settings.secret("KUBEVIRTCI_MIRROR")}};
}

void find_older_kubelets(const Settings& settings, Topology& topology) {
    for (auto& node : topology.nodes) {
        if (node.provider.empty()) continue;
        node.kubelet = provider_called(settings, node.provider,
                                       fmt::format("{}: the provider \"{}\"", node.where, printable(node.provider)));
    }
}

/// What the cache does not have yet stays open in the plan.
std::vector<ImageStore> fit_older_kubelets(const Settings& settings, const Folders& folders, GuestSpec& guest) {
    std::vector<ImageStore> stores;
    Strings providers;
    for (auto& [name, setup] : guest.own_setups) {
        const ImageStore store = releases_of(settings, folders, setup.provider, guest.runtime);
        if (!includes(providers, setup.provider.name)) stores.push_back(store);
        providers.push_back(setup.provider.name);
        if (const auto release = store.cached_release()) {
            setup.release = release->id;
            setup.provider.kubernetes = kubernetes_in(release->facts.variables);
            drop_unknown_gates(setup.role, release->facts.gates);
        }
    }
    return stores;
}

void note_absent_addons(const Settings& settings, const Folders& folders, Plan& plan) {
    if (!plan.guest.machine.offline) return;
    const AddonSupplier supplier = addon_supplier(settings, folders, plan.guest);
    Strings absent;
    for (const auto& addon : plan.addons) {
        if (!supplier.has_files_of(addon)) absent.push_back(addon.name);
    }
    if (absent.empty() || settings.is_set("KUBEVIRTCI_MIRROR")) return;
    plan.notes.push_back(
        fmt::format("The cache lacks files of the add-ons {}. With {}, they need a warm entry or KUBEVIRTCI_MIRROR.",
                    join(absent, ", "), settings.quote("KUBEVIRTCI_OFFLINE")));
}

}  // namespace

std::vector<Provider> all_providers(const Settings& settings) {
    FileTree own = read_user_folder(settings, "KUBEVIRTCI_PROVIDERS_DIR"), built_in = embedded_tree("providers");
    std::erase_if(built_in, [&](const auto& file) { return own.contains(file.first); });
    auto providers = read_providers(built_in, "providers");
    for (auto& provider : read_providers(own, settings.text("KUBEVIRTCI_PROVIDERS_DIR")))
        providers.push_back(std::move(provider));
    return providers;
}

Provider provider_called(const Settings& settings, const std::string& name, const std::string& asked) {
    Strings names;
    for (auto& provider : all_providers(settings)) {
        if (provider.name == name) return std::move(provider);
        names.push_back(provider.name);
    }
    refuse("{} is not a provider. Give one of {}.", asked, join(names, ", "));
}

Provider chosen_provider(const Settings& settings) {
    return provider_called(settings, settings.text("KUBEVIRT_PROVIDER"), settings.quote("KUBEVIRT_PROVIDER"));
}

ImageStore releases_of(const Settings& settings, const Folders& folders, const Provider& provider,
                       const std::string& runtime) {
    const BinarySources sources{.releases = releases_for(settings, folders),
                                .in_turn = sources_in_turn(settings, provider)};
    return {folders.images(),
            {provider, {runtime_called(runtime)}, sources, settings.secret("KUBEVIRTCI_DEBIAN_MIRROR")},
            own_executable().parent_path()};
}

Request make_request(const Settings& settings, const Folders& folders, Probed& known) {
    hide_secrets_of(settings);
    const std::pair asked(settings.text("KUBEVIRTCI_QEMU"), settings.text("KUBEVIRTCI_ACCEL"));
    if (!known.hosts.contains(asked)) known.hosts[asked] = probe_host(asked.first, named<Accel>(asked.second));
    const HostFacts& host = known.hosts.at(asked);
    const fs::path programs = own_executable().parent_path();
    Problems problems = settings.problems();
    Provider provider = read_providers(embedded_tree("providers"), "providers").back();
    BinarySources sources{.releases = releases_for(settings, folders)};
    RuntimeSource runtime;
    ImageRecipe recipe;
    std::string pinned;
    problems.check([&] {
        provider = chosen_provider(settings);
        sources.own_folder = settings.text("KUBEVIRTCI_KUBERNETES_DIR");
        if (!sources.own_folder.empty()) provider = provider_for_own_build(settings, provider);
        problems.check([&] { sources.in_turn = sources_in_turn(settings, provider); });
        runtime = choose_runtime_source(runtime_called(settings.text("KUBEVIRTCI_NODE_RUNTIME")),
                                        settings.text("KUBEVIRTCI_NODE_RUNTIME_DIR"), provider);
        recipe = {provider, runtime, sources, settings.secret("KUBEVIRTCI_DEBIAN_MIRROR")};
        problems.check([&] { recipe.tailoring = asked_tailoring(settings); });
        const ImageStore store(folders.images(), recipe, programs);
        provider = as_given_by(store.source(), provider);
        pinned = std::exchange(provider.kubernetes, store.kubernetes());
    });
    FileTree dropins;
    problems.check([&] { dropins = read_user_folder(settings, "KUBEVIRTCI_DROPINS"); });
    std::vector<AddonFolder> own_addons;
    if (!problems.check([&] { own_addons = read_own_addons(asked_addons(settings)); })) {
        // Empty ones stand in, so that their names are not refused as well.
        problems.check([&] {
            for (const auto& given : asked_addons(settings)) {
                if (contains(given, "/"))
                    own_addons.push_back({addon_name(given), given, {{"addon.yaml", "version: 1"}}});
            }
        });
    }
    std::vector<ModuleSource> modules;
    problems.check([&] { modules = own_modules(settings); });
    Topology topology;
    problems.check([&] { topology = chosen_topology(settings); });
    problems.check([&] { find_older_kubelets(settings, topology); });
    Plan plan;
    problems.check([&] { plan = make_plan(settings, provider, host, dropins, own_addons, topology); });
    DriverPreview driver;
    problems.check([&] {
        const DriverSource& own = plan.own_driver = asked_driver(settings);
        if (!own.is_given()) return;
        const std::string key =
            Json{own.path,   own.values,          own.space,
                 own.images, provider.kubernetes, settings.secret("KUBEVIRTCI_DRA_DRIVER_SET").reveal()}
                .dump();
        if (!known.drivers.contains(key))
            known.drivers[key] = preview_driver(own, provider, {download_source(settings, folders)});
        driver = known.drivers.at(key);
    });
    problems.check([&] { check_host_folders(settings, plan); });
    problems.check([&] {
        if (settings.is_set("KUBEVIRTCI_CACHE_FROM"))
            std::ignore = SharedCache(settings.text("KUBEVIRTCI_CACHE_FROM"), "KUBEVIRTCI_CACHE_FROM", folders);
    });
    problems.require_none();

    note_absent_addons(settings, folders, plan);
    auto older_kubelets = fit_older_kubelets(settings, folders, plan.guest);
    if (settings.is_set("KUBEVIRTCI_DROPINS")) {
        if (dropins.empty()) plan.warnings.push_back(settings.quote("KUBEVIRTCI_DROPINS") + " holds no file.");
        plan.dropins_digest = digest_of_files(dropins);
        plan.request["KUBEVIRTCI_DROPINS"] = effect_of_dropins(plan.guest);
    }
    if (provider.name != settings.text("KUBEVIRT_PROVIDER"))
        plan.notes.push_back(fmt::format("The binaries are Kubernetes {}, so the data of {} applies.",
                                         provider.kubernetes, provider.name));
    if (!provider.verified) {
        plan.notes.push_back(
            fmt::format("The provider {} is unverified: no cluster of it has been tested.", provider.name));
    } else if (!provider.is_verified() && sources.own_folder.empty()) {
        plan.notes.push_back(fmt::format("The provider {} is unverified: only {} has been tested.", provider.name,
                                         printable(provider.what_ran())));
    }
    if (host.accel == Accel::tcg)
        plan.notes.push_back(fmt::format(
            "Using software emulation, which is slower than KVM and is allowed more time: {}.", host.accel_reason));
    recipe.kernel = plan.guest.machine.kernel;
    recipe.modules = built_in_modules(plan.guest.machine);
    recipe.modules.insert(recipe.modules.end(), modules.begin(), modules.end());
    if (!modules.empty()) plan.request["KUBEVIRTCI_MODULES"] = "content " + digest_of(modules);
    fit_own_kernel(settings, plan.guest, recipe);
    if (settings.is_set("KUBEVIRTCI_KERNEL"))
        plan.request["KUBEVIRTCI_KERNEL"] = "content " + recipe.tailoring.kernel_digest;
    ImageStore images(folders.images(), recipe, programs);
    if (!sources.own_folder.empty()) plan.request["KUBEVIRTCI_KUBERNETES_DIR"] = "content " + images.own_build_digest();
    if (!runtime.own_folder.empty())
        plan.request["KUBEVIRTCI_NODE_RUNTIME_DIR"] = "content " + images.own_runtime_digest();
    // An image that cannot be read is reported where it is needed. A cluster that exists has its own.
    std::optional<ImageFacts> facts;
    breakage_of([&] { facts = images.cached_facts(); });
    if (provider.kubernetes != pinned) {
        plan.notes.push_back(
            fmt::format("The imported node image holds Kubernetes v{}, not {}.", provider.kubernetes, pinned));
    }
    // Only the released kci made images that do not name their source, and it always took Debian's containerd.
    const bool has_debians_runtime = runtime.is_debians() || (facts && facts->source.empty());
    if (has_debians_runtime && minor_number(provider.kubernetes) >= first_minor_with_image_volumes) {
        plan.warnings.push_back(fmt::format(
            "the nodes of {} get Debian's containerd 1.7, which cannot mount an image as a volume, so no containerDisk "
            "of KubeVirt 1.9 starts. {}",
            provider.name,
            runtime.is_debians() ? "Name containerd 2.3 or later under `runtimes` in its provider.yaml."
                                 : "Import an image that this kci has built, or run `kci image prune --all`."));
    }
    throw_if_interrupted();
    return {settings, folders, host, std::move(plan), std::move(images), std::move(driver), std::move(older_kubelets)};
}

bool Request::is_outdated() const {
    return images.kubernetes() != plan.guest.provider.kubernetes ||
           std::ranges::any_of(plan.guest.own_setups, [](const auto& own) { return own.second.release.empty(); });
}

void Request::add_older_kubelets(NodeImage& image) const {
    for (const auto& older : older_kubelets) image.releases.push_back(older.ensure_release(image.locks));
}

void check_plan_against(const Plan& plan, const ImageFacts& facts) {
    check_gates(plan.guest, plan.gate_sources, facts.gates, text_at(facts.variables, "/kubernetesVersion"));
    for (const auto& flag : plan.own_flags) {
        if (facts.flags.contains(flag.component)) check_flag(flag, facts.flags.at(flag.component));
    }
}

}  // namespace kci
