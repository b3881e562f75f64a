#include "cli/command.hpp"
#include "image/transfer.hpp"
#include "install/image_load.hpp"
#include "lifecycle/cache_sharing.hpp"
#include "model/image_name.hpp"
#include "request/doctor.hpp"
#include "store/cache.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

NodeImage built_image(const Invocation& call, bool with_driver = true) {
    const Request request = make_request(call.settings, call.folders);
    for (const auto& warning : request.plan.warnings) warn(warning);
    CacheSource(request).take_node_image();
    if (!request.images.cached_facts() || request.images.needs_bootstrap()) require_passed(check_image_tools(request));
    const auto accept = [&](const ImageFacts& facts) { check_plan_against(request.plan, facts); };
    NodeImage image = with_driver ? request.images.ensure(request.host, accept)
                                  : request.images.ensure_without_driver(request.host, accept);
    request.add_older_kubelets(image);
    return image;
}

int build(Invocation& call) {
    const NodeImage image = built_image(call, !call.arguments.flag("without-driver"));
    call.report({{"provider", image.facts.provider},
                 {"folder", image.provider_layer},
                 {"nodeRuntime", image.facts.runtime},
                 {"binarySource", image.facts.source},
                 {"containerImages", image.facts.container_images}},
                image.provider_layer.string() + "\n");
    return 0;
}

std::optional<std::string> damage_of(const CacheEntry& entry) {
    return entry.kind == CacheEntry::Kind::image && fs::exists(entry.folder) ? damage_in_entry(entry.folder)
                                                                             : std::nullopt;
}

void report_entries(const Invocation& call, const std::vector<CacheEntry>& entries) {
    Json list = Json::array();
    std::vector<Strings> rows{{"KIND", "NAME", "SIZE", "LAST USED"}};
    for (const auto& entry : entries) {
        const auto damage = damage_of(entry);
        if (damage) warn(damage_with_remedy(entry.folder, *damage));
        list.push_back({{"kind", name_of(entry.kind)},
                        {"damaged", damage.has_value()},
                        {"name", entry.folder.filename()},
                        {"folder", entry.folder},
                        {"bytes", entry.bytes},
                        {"lastUsed", time_text(entry.last_used)}});
        rows.push_back(
            {name_of(entry.kind), entry.folder.filename(), rounded_size_text(entry.bytes), time_text(entry.last_used)});
    }
    call.report(list, table_text(rows));
}

int list_cache(Invocation& call) {
    report_entries(call, cache_entries(call.folders));
    return 0;
}

int prune(Invocation& call) {
    constexpr std::chrono::days unused_for{30};
    const bool all = call.arguments.flag("all"), dry_run = call.arguments.flag("dry-run");
    if (dry_run) note("Nothing is deleted. These would be, unless they are in use then.");
    std::vector<CacheEntry> removed;
    for (const auto& entry : cache_entries(call.folders)) {
        if (entry.kind == CacheEntry::Kind::image && !all && !damage_of(entry) &&
            std::chrono::seconds(unix_time() - entry.last_used) < unused_for)
            continue;
        if (dry_run || remove_cache_entry(entry)) {
            removed.push_back(entry);
        } else {
            note(entry.folder.filename().string() + " is in use, and is kept.");
        }
    }
    report_entries(call, removed);
    return 0;
}

int remove_entries(Invocation& call) {
    std::vector<CacheEntry> entries = cache_entries(call.folders);
    Strings names;
    for (const auto& entry : entries) names.push_back(entry.folder.filename());
    const Strings& chosen = call.arguments.operands;
    for (const auto& name : chosen) {
        if (!includes(names, name))
            refuse("the cache has no entry \"{}\".{} `kci image list` shows their names.", printable(name),
                   suggestion(name, names));
    }
    std::erase_if(entries,
                  [&](const CacheEntry& entry) { return !includes(chosen, entry.folder.filename().string()); });
    for (const auto& entry : entries) {
        if (!remove_cache_entry(entry)) fail("{} is in use. Try again later.", entry.folder.filename().string());
    }
    report_entries(call, entries);
    return 0;
}

int load(Invocation& call) {
    const std::string given_name = call.arguments.value("name").value_or("");
    if (!given_name.empty() && !ImageName::parse(given_name))
        refuse("--name=\"{}\" is not valid. Give an image's name in lower case, such as app:v1.",
               printable(given_name));
    for (const auto& source : call.arguments.operands) require_image_source(source);
    // Without the lock, since the command that holds it may be waiting for this very image.
    const auto cluster = call.running_cluster();
    std::vector<int> chosen;
    for (const auto& name : split(call.arguments.value("nodes").value_or(""), ','))
        chosen.push_back(cluster.record.node_called(name));
    if (chosen.empty()) chosen = cluster.record.node_numbers();
    Strings names;
    in_phase("Loading the images",
             [&] { names = load_images(cluster, call.arguments.operands, chosen, {given_name}); });
    call.report(names, join(names, "\n") + "\n");
    return 0;
}

int export_file(Invocation& call) {
    const fs::path file = call.output_file("node-image.tar.zst");
    // Whoever imported it would get them unasked.
    for (const TextSetting setting : {TextSetting("KUBEVIRTCI_KERNEL"), TextSetting("KUBEVIRTCI_SELINUX"),
                                      TextSetting("KUBEVIRTCI_CONTROL_PLANES")}) {
        if (call.settings.text(setting) != setting->fallback)
            refuse("{} cannot be a part of an exported image. Unset it, or share that image with `kci cache push`.",
                   call.settings.quote(setting));
    }
    const NodeImage image = built_image(call);
    in_phase("Exporting the node image", [&] { export_image(image, file); });
    return 0;
}

int import_file(Invocation& call) {
    ImageFacts facts;
    in_phase("Importing the node image", [&] { facts = import_image(call.operand(0), call.folders.images()); });
    if (facts.runtime != default_runtime)
        note("It serves clusters with KUBEVIRTCI_NODE_RUNTIME=" + facts.runtime + ".");
    call.report({{"provider", facts.provider},
                 {"kubernetes", dig(facts.variables, "/kubernetesVersion")},
                 {"nodeRuntime", facts.runtime}},
                facts.provider + "\n");
    return 0;
}

int push(Invocation& call) {
    const SharedCache shared(call.operand(0), "REF", call.folders);
    const auto request =
        call.arguments.flag("all") ? std::nullopt : std::optional(make_request(call.settings, call.folders));
    const Pushing what{request ? &*request : nullptr, !call.arguments.flag("only-images"),
                       call.arguments.flag("with-secrets")};
    Json list = Json::array();
    std::vector<Strings> rows{{"KIND", "NAME", "RESULT"}};
    for (const auto& [entry, was_there] : push_cache(call.folders, shared, what)) {
        list.push_back({{"kind", name_of(entry.kind)}, {"name", entry.folder.filename()}, {"pushed", !was_there}});
        rows.push_back({name_of(entry.kind), entry.folder.filename(), was_there ? "already there" : "pushed"});
    }
    if (list.empty()) fail("nothing in the cache is fit to be pushed. Run `kci up` or `kci image build` first.");
    call.report(list, table_text(rows));
    return 0;
}

}  // namespace

Subcommands image_commands() {
    return {
        {"image build",
         "",
         "Build the node image now. `up` does so when it needs it.",
         build,
         {{"without-driver", "", "Leave packing the driver to `up`, so that it need not be compiled yet."},
          output_option},
         Scope::everything},
        {"image list", "", "List node images, warm entries and downloads.", list_cache, {output_option}},
        {"image load",
         "IMAGE...",
         "Load images into the nodes: archives, names in Docker's or Podman's store, or - for standard input.",
         load,
         {{"nodes", "NAMES", "Only these nodes, separated by commas."},
          {"name", "IMAGE", "The name for an image that its archive does not name."},
          output_option}},
        {"image export",
         "FILE",
         "Write the node image and the driver as one file.",
         export_file,
         {},
         Scope::everything},
        {"image import", "FILE", "Use such a file in place of building the image.", import_file, {output_option}},
        {"image prune",
         "",
         "Delete warm entries, downloads, unfinished builds, and images that are damaged or unused for 30 days.",
         prune,
         {{"all", "", "Delete all images too."}, {"dry-run", "", "Only list what would be deleted."}, output_option}},
        {"image rm", "NAME...", "Delete entries that `image list` shows.", remove_entries, {output_option}},
        {"cache push",
         "REF",
         "Store the node image and warm entries of these settings in a folder or a registry, for "
         "KUBEVIRTCI_CACHE_FROM.",
         push,
         {{"all", "", "Push all that the cache has, whatever secrets its entries hold."},
          {"only-images", "", "Leave out the warm entries."},
          {"with-secrets", "", "Push entries that hold your files or logins too."},
          output_option},
         Scope::everything}};
}

}  // namespace kci
