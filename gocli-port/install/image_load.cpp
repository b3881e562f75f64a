#include "install/image_load.hpp"

#include "base/digest.hpp"
#include "guest/container_images.hpp"
#include "supply/image_layout.hpp"
#include "system/progress.hpp"

namespace kci {

Strings load_images(const Cluster& cluster, const Strings& sources, const std::vector<int>& nodes,
                    const FurtherNames& further) {
    // Images can be too large for /tmp, and what a kill leaves here goes with the cluster.
    const StagedDirectory scratch(cluster.paths.root / ("images-" + random_hex(8)));
    std::vector<ImageLayout> layouts;
    for (const auto& source : sources) {
        const fs::path folder = scratch.path() / std::to_string(layouts.size());
        layouts.emplace_back(archive_of(source, folder.string() + ".tar"), folder).add_names(further.second);
    }
    const ContainerRuntime runtime = runtime_called(cluster.spec.runtime);
    Strings names;
    cluster.on_each_node([&](const Cluster& job, int node) {
        if (!includes(nodes, node)) return;
        const Guest guest = job.guest(node);
        for (std::size_t index = 0; index < sources.size(); ++index) {
            const Strings known = split(guest.run(script_command(runtime.list_layers, {})), '\n');
            const fs::path archive = scratch.path() / (guest.vm.name() + ".tar");
            const auto [written, left_out] = layouts[index].write_without({known.begin(), known.end()}, archive);
            const std::string title = sources[index] == standard_input ? "standard input" : sources[index];
            const Strings loaded = load_image_archive(guest, runtime, archive, further.for_unnamed, title);
            note(fmt::format("Sent {} of {} to {}, which had {} already.", rounded_size_text(written), loaded.front(),
                             guest.vm.name(), rounded_size_text(left_out)));
            if (node == nodes.front()) append(names, loaded);
        }
    });
    return names;
}

}  // namespace kci
