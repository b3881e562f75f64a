#include "cli/command.hpp"
#include "lifecycle/addons.hpp"
#include "plan/addon_catalogue.hpp"
#include "plan/variables.hpp"
#include "request/addon_request.hpp"
#include "request/request.hpp"
#include "settings/values.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// The operands, each read as KUBEVIRTCI_ADDONS is. The path of a folder may hold commas here.
Strings given_addons(const Invocation& call) {
    Strings given;
    for (const auto& operand : call.arguments.operands) {
        std::error_code unseen;
        const bool is_folder = contains(operand, "/") && fs::is_directory(operand, unseen);
        const Json value = parse_value({.type = is_folder ? ValueType::path : ValueType::names_or_paths}, operand,
                                       "the add-on's name");
        for (const Json& one : value) given.push_back(one);
    }
    return given;
}

Strings addon_names(Strings names_or_paths) {
    for (auto& name : names_or_paths) name = addon_name(name);
    return names_or_paths;
}

/// The folders in KUBEVIRTCI_ADDONS are known too, so that their names can be given and required.
AddonCatalogue catalogue_for(const Invocation& call, Strings given, const GuestSpec& guest, bool nodes_have_kvm) {
    append(given, asked_addons(call.settings));
    return {read_own_addons(given), addon_variables(call.settings, guest, nodes_have_kvm)};
}

GuestSpec any_guest(const Invocation& call) { return {.provider = chosen_provider(call.settings)}; }

int install(Invocation& call) {
    const Strings given = given_addons(call), names = addon_names(given);
    if (given.empty()) refuse("the add-on's name is empty. `kci addon list` shows the names.");
    Strings warnings, installed;
    // A mistyped name is refused whether or not there is a cluster.
    if (!fs::exists(call.location.paths.record()))
        std::ignore = catalogue_for(call, given, any_guest(call), false).in_order(names, "addon", warnings);

    const Cluster cluster = call.whole_cluster();
    std::map<std::string, int> first_disks;
    for (const auto& addon : cluster.record.addons) {
        if (addon.ready) installed.push_back(addon.name);
        first_disks[addon.name] = addon.first_disk;
    }
    const bool has_kvm = cluster.guest(cluster.control_plane()).try_run("test -e /dev/kvm").status == 0;
    const auto addons =
        catalogue_for(call, given, cluster.spec, has_kvm).in_order(names, "addon", warnings, installed, first_disks);
    for (const auto& warning : warnings) warn(warning);
    require_fit(cluster, addons);
    AddonSupplier supplier = addon_supplier(call.settings, call.folders, cluster.spec);
    supplier.kubectl = cluster.paths.kubectl();
    supplier.cluster_may_have_images = true;
    supplier.on_nodes =
        split(cluster.guest(cluster.control_plane()).run(runtime_called(cluster.spec.runtime).list_images), '\n');
    // The host's own copies may be missing on other nodes, and must stay in the record.
    for (const auto& addon : cluster.record.addons)
        std::erase_if(supplier.on_nodes, [&](const std::string& image) { return includes(addon.images, image); });
    const auto supplied = supplier.supply(addons);
    put_addons(cluster.with_asked_time_anew(), supplied);
    return 0;
}

int fetch(Invocation& call) {
    const Strings given = given_addons(call);
    const GuestSpec guest = any_guest(call);
    const AddonCatalogue catalogue = catalogue_for(call, given, guest, false);
    Strings names = addon_names(given.empty() ? asked_addons(call.settings) : given), warnings;
    if (given.empty()) append(names, catalogue.enabled());
    if (names.empty()) refuse("the settings ask for no add-on. Name one; `kci addon list` shows them.");
    if (!find_program("skopeo")) fail("skopeo is not installed. Run: sudo apt-get install skopeo");
    const auto addons = catalogue.in_order(names, "kci addon fetch", warnings);
    AddonSupplier supplier = addon_supplier(call.settings, call.folders, guest);
    for (const auto& entry : cache_entries(call.folders)) {
        const bool fits = entry.kind == CacheEntry::Kind::image &&
                          entry.folder.filename().string().starts_with(guest.provider.name + "-");
        if (fits && !damage_in_entry(entry.folder)) supplier.kubectl = entry.folder / "kubectl";
    }
    std::ignore = supplier.supply(addons);
    return 0;
}

int list_addons(Invocation& call) {
    const AddonCatalogue catalogue = catalogue_for(call, {}, any_guest(call), false);
    std::map<std::string, Json> entries;
    const auto describe = [&](const AddonRecord& addon, const char* state) {
        entries[addon.name].update({{"name", addon.name},
                                    {"title", addon.title},
                                    {"release", addon.release},
                                    {"pinned", addon.pinned},
                                    {"state", state},
                                    {"installed", addon.ready},
                                    {"digests", addon.files},
                                    {"images", addon.images}});
        entries[addon.name].emplace("requires", Json::array());
    };
    for (Strings warnings; const auto& name : catalogue.names()) {
        const Addon addon = catalogue.in_order({name}, "addon list", warnings).back();
        entries[name]["requires"] = addon.needs;
        describe(planned_record(addon), "available");
    }
    const auto damage = breakage_of([&] {
        if (!fs::exists(call.location.paths.record())) return;
        for (const auto& addon : read_record(call.location.paths.record()).addons)
            describe(addon, addon.ready ? "installed" : "not ready");
    });
    if (damage) warn("it is not known which add-ons are installed: " + *damage);
    Json list = Json::array();
    std::vector<Strings> rows{{"NAME", "RELEASE", "FILES", "STATE", "REQUIRES", "WHAT IT IS"}};
    for (const auto& [name, entry] : entries) {
        list.push_back(entry);
        rows.push_back({name, printable(text_at(entry, "/release")), entry["pinned"] == true ? "pinned" : "unpinned",
                        entry["state"], join(entry["requires"], ","), printable(text_at(entry, "/title"))});
    }
    call.report(list, table_text(rows));
    return 0;
}

}  // namespace

Subcommands addon_commands() {
    return {{"addon list",
             "",
             "List the add-ons, and which are installed.",
             list_addons,
             {output_option},
             Scope::everything},
            {"addon fetch", "[NAME...]", "Put add-ons' files and images in the cache.", fetch, {}, Scope::everything},
            {"addon", "NAME...", "Install add-ons in the running cluster.", install, {}, Scope::everything}};
}

}  // namespace kci
