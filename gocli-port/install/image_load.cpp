#include "install/image_load.hpp"

#include "base/digest.hpp"
#include "install/image_delivery.hpp"
#include "model/image_name.hpp"
#include "system/progress.hpp"

namespace kci {

namespace {

/// Has a file for each name, with the host's time of the last load and a digest of its source. It is in the node, so
/// that snapshots, forks and resets agree with it.
const std::string loads_folder = "/var/lib/kci/loads-v1";

std::int64_t milliseconds_of(std::chrono::system_clock::time_point time) { return time.time_since_epoch() / 1ms; }

std::int64_t written_at(const std::string& source) {
    if (!fs::is_regular_file(source)) return std::numeric_limits<std::int64_t>::max();
    return milliseconds_of(std::chrono::file_clock::to_sys(fs::last_write_time(source)));
}

std::string identity_of(const std::string& source) {
    return short_digest(fs::is_regular_file(source) ? fs::canonical(source).string() : source);
}

/// Those of an archive's names that one of the nodes has had from elsewhere since it was written.
Strings superseded_names(const Cluster& cluster, const std::vector<int>& nodes, const std::string& archive,
                         const Strings& names) {
    Strings files, superseded;
    for (const auto& name : names) files.push_back(short_digest(name));
    for (const int node : names.empty() ? std::vector<int>() : nodes) {
        const std::string command = fmt::format("cd {} && grep -sH . {}", loads_folder, join(files, " "));
        for (const auto& line : split(cluster.guest(node).try_run(command).out, '\n')) {
            const Strings parts = split(line, ':');  // the file, the time and the source
            if (parts.size() != 3 || to_integer(parts[1]) <= written_at(archive) || parts[2] == identity_of(archive))
                continue;
            const std::string& name = names.at(std::find(files.begin(), files.end(), parts[0]) - files.begin());
            if (!includes(superseded, name)) superseded.push_back(name);
        }
    }
    return superseded;
}

struct Load {
    std::string source;
    std::unique_ptr<ImageDelivery> images;
};

/// In the order of loading, in which the newest archive wins among the unasked, and the asked win over those.
std::vector<Load> prepare_loads(const Cluster& cluster, Strings sources, const std::vector<int>& nodes,
                                const Strings& unasked, const fs::path& scratch) {
    const auto asked = std::stable_partition(sources.begin(), sources.end(),
                                             [&](const std::string& source) { return includes(unasked, source); });
    std::stable_sort(sources.begin(), asked,
                     [](const auto& one, const auto& other) { return written_at(one) < written_at(other); });
    std::vector<Load> loads;
    for (const auto& source : sources) {
        Strings superseded;
        if (includes(unasked, source) && fs::is_regular_file(source)) {
            const Strings names = image_names_in(source);
            superseded = superseded_names(cluster, nodes, source, names);
            for (const auto& name : superseded) {
                note(fmt::format(
                    "Keeping the build of {0} that was loaded after {1} was written. --image {1} goes back.", name,
                    source));
            }
            const auto is_superseded = [&](const std::string& name) { return includes(superseded, name); };
            if (!names.empty() && std::all_of(names.begin(), names.end(), is_superseded)) continue;
        }
        if (includes(unasked, source)) note(fmt::format("Loading {} with the driver.", source));
        const fs::path archive = archive_of(source, scratch / fmt::format("{}.tar", loads.size()));
        loads.push_back({source, std::make_unique<ImageDelivery>(
                                     cluster, archive, source == standard_input ? "standard input" : source)});
        ImageLayout& layout = loads.back().images->layout;
        layout.leave_out(superseded);
        // A pod that gives the same short name means another image than Podman does.
        if (const auto given = ImageName::parse(source); given && archive != source)
            layout.add_names({{name_in_podman(source), given->in_full()}});
    }
    return loads;
}

}  // namespace

bool has_loaded_others_than(const Cluster& cluster, const Strings& sources) {
    Strings known;
    for (const auto& source : sources) known.push_back(identity_of(source));
    for (const int node : cluster.record.node_numbers()) {
        for (const auto& line : split(cluster.guest(node).try_run("cat " + loads_folder + "/*").out, '\n')) {
            if (!includes(known, line.substr(line.find(':') + 1))) return true;
        }
    }
    return false;
}

Strings load_images(const Cluster& cluster, const Strings& sources, const std::vector<int>& nodes,
                    const FurtherNames& further, const Strings& unasked) {
    const std::int64_t now = milliseconds_of(std::chrono::system_clock::now());
    const StagedDirectory scratch(cluster.paths.root / ("images-" + random_hex(8)));
    std::vector<Load> loads = prepare_loads(cluster, sources, nodes, unasked, scratch.path());
    Strings for_one_reload;
    for (const auto& name : further.second) for_one_reload.push_back(name.second);
    for (auto& load : loads) load.images->layout.add_names(further.second);
    Strings names;
    const auto load_into = [&](const Cluster& job, int node) {
        const Guest guest = job.guest(node);
        for (const auto& [source, images] : loads) {
            const auto [loaded, written, left_out] = images->deliver(guest, further.for_unnamed);
            note(fmt::format("Sent {} of {} to {}, which had {} already.", rounded_size_text(written), loaded.front(),
                             guest.vm.name(), rounded_size_text(left_out)));
            std::string noting = "mkdir -p " + loads_folder;
            for (const auto& name : loaded) {
                if (!includes(for_one_reload, name))
                    noting += fmt::format(" && echo {}:{} >{}/{}", now, identity_of(source), loads_folder,
                                          short_digest(name));
            }
            guest.run(noting);
            if (node == nodes.front()) append(names, loaded);
        }
    };
    cluster.on_nodes(nodes, load_into, deliveries_at_once(cluster));
    return names;
}

}  // namespace kci
