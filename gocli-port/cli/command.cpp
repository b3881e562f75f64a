#include "cli/command.hpp"

#include "lifecycle/reconciler.hpp"
#include "store/secrets.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// The checkouts that the user may have in mind: those around the working folder, and the one that built this kci.
std::vector<fs::path> likely_checkouts() {
    std::vector<fs::path> places;
    std::error_code deleted;
    for (fs::path place = fs::current_path(deleted); place.has_relative_path(); place = place.parent_path()) {
        places.push_back(place);
        // Inside one checkout, the cluster of another is never meant.
        if (fs::is_directory(place / "cluster-up", deleted)) return places;
        if (fs::is_directory(place / "kubevirtci/cluster-up", deleted)) {
            places.push_back(place / "kubevirtci");
            return places;
        }
    }
    places.push_back(own_executable().parent_path().parent_path());
    return places;
}

}  // namespace

Invocation::Invocation(Arguments given, Scope scope)
    : arguments(std::move(given)),
      environment(process_environment()),
      settings(environment, arguments, scope),
      folders(user_folders(settings, environment)),
      location(locate_cluster(settings, folders, likely_checkouts())) {
    hide_secrets_of(environment);
    hide_secrets_of(settings);
    set_prunable_folder(folders.cache);
    std::ignore = wants_json();  // a bad format is refused before the work, not after it
}

std::string Invocation::operand(std::size_t index) const {
    return index < arguments.operands.size() ? arguments.operands[index] : "";
}

fs::path Invocation::output_file(const std::string& example) const {
    fs::path file = fs::absolute(operand(0));
    if (fs::is_directory(file) || !fs::is_directory(file.parent_path()))
        refuse("{} is not a file in a folder that exists. Give one, such as {}.", file.string(), example);
    return file;
}

RunSettings Invocation::run_settings() const {
    RunSettings asked;
    if (settings.is_set("KUBEVIRTCI_TIMEOUT")) asked.timeout = settings.number("KUBEVIRTCI_TIMEOUT") * 1s;
    if (environment.contains("KUBEVIRTCI_QEMU") && !trim(environment.at("KUBEVIRTCI_QEMU")).empty())
        asked.qemu = settings.text("KUBEVIRTCI_QEMU");
    asked.accel = named<Accel>(settings.text("KUBEVIRTCI_ACCEL"));
    asked.downloads = download_source(settings, folders);
    return asked;
}

fs::path Invocation::artifacts_folder() const {
    const std::string given =
        arguments.value("artifacts").value_or(environment.contains("ARTIFACTS") ? environment.at("ARTIFACTS") : "");
    fs::path folder = fs::absolute(given.empty() ? "_artifacts" : given);
    if (!can_write_in(folder))
        refuse("cannot write to the folder {}. Name another with --artifacts or ARTIFACTS.", folder.string());
    return folder;
}

bool Invocation::wants_json() const {
    const std::string format = lower(trim(arguments.value("output").value_or("text")));
    if (format != "text" && format != "json")
        refuse("--output=\"{}\" is not valid. Give text or json.", printable(format));
    return format == "json";
}

void Invocation::report(const Json& json, const std::string& text) const { print(wants_json() ? pretty(json) : text); }

void Invocation::lock() {
    if (!lock_) lock_.emplace(lock_of(location.paths.root), "the cluster " + location.name);
}

Cluster Invocation::cluster() const {
    if (!fs::exists(location.paths.record()))
        fail("there is no cluster {}. `kci up` makes it, and `kci list` shows those that exist.", location.name);
    return {location.paths, read_record(location.paths.record()), run_settings()};
}

Cluster Invocation::running_cluster() const {
    Cluster found = cluster();
    // The nodes of an interrupted `up` are worth a look. Those of a copy may still pass for its parent's.
    const bool is_half_made = found.record.stage == Stage::creating && Lock::if_free(lock_of(location.paths.root));
    if (is_half_made && (!found.record.forked_from.empty() || !found.vm(found.control_plane()).running()))
        throw Error(found.record.interrupted_making());
    const auto counts = [&](int node) {
        return found.vm(node).running() || (found.record.node(node).fault && found.hub().running());
    };
    if (found.record.stage == Stage::stopped || std::ranges::none_of(found.record.control_planes(), counts))
        fail("the cluster {} is not running. `kci start` starts it.", location.name);
    if (found.record.stage == Stage::paused)
        fail("the cluster {} is paused. `kci resume` lets it go on.", location.name);
    if (found.record.node(found.control_plane()).ports.empty())
        fail("the start of {} has not got as far as node01. `kci status` says where it stands.", location.name);
    if (found.record.pending && Lock::if_free(lock_of(location.paths.root)))
        warn(fmt::format("{} {} was interrupted. `kci start` finishes it.",
                         found.record.is_pending(Operation::Kind::upgrade) ? "an" : "a",
                         name_of(found.record.pending->kind)));
    found.watch_running_nodes();
    return found;
}

Cluster Invocation::settled_cluster() {
    lock();
    if (const Cluster found = cluster(); found.record.pending && found.record.stage == Stage::running) {
        note("Finishing what an interrupted command left.");
        reconcile(found);
    }
    return running_cluster();
}

Cluster Invocation::finished_cluster() {
    lock();
    Cluster found = cluster();
    if (found.record.stage == Stage::creating) throw Error(found.record.interrupted_making());
    if (found.record.stage == Stage::failed)
        fail("`up` of {} failed, and its VMs were kept only to be looked at. Run `kci down`.", location.name);
    return found;
}

Cluster Invocation::whole_cluster() {
    finished_cluster();
    Cluster found = settled_cluster();
    for (const int node : found.record.node_numbers()) {
        if (const auto trouble = found.trouble(node)) throw Error(trouble->text());
    }
    return found;
}

std::string provider_option(const Invocation& call) {
    const auto typed = call.arguments.value("to");
    if (typed && trim(*typed).empty()) refuse("--to is empty. Give a provider, such as k8s-1.34.");
    return provider_name(trim(typed.value_or("")));
}

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); }

std::string table_text(const std::vector<Strings>& rows) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()), 1);
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column)
            line += fmt::format("{:<{}}  ", row[column].empty() ? "-" : row[column], widths[column]);
        text += trim(line) + "\n";
    }
    return text;
}

}  // namespace kci
