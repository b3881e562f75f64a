#include "request/topology_request.hpp"

#include "request/user_folder.hpp"

namespace kci {

Topology chosen_topology(const Settings& settings) {
    const std::string given = settings.text("KUBEVIRTCI_TOPOLOGY");
    if (given.empty()) return lane_topology(settings);
    const int numa_nodes = settings.number("KUBEVIRT_NUM_NUMA_NODES");
    const Strings presets = preset_names();
    if (includes(presets, given))
        return read_topology(embedded("templates/topologies/" + given + ".yaml"), given, numa_nodes);
    if (std::error_code unseen; !fs::is_regular_file(given, unseen) || ::access(given.c_str(), R_OK) != 0) {
        refuse("{} is neither a preset nor a file that you can read.{} The presets are {}.",
               settings.quote("KUBEVIRTCI_TOPOLOGY"), suggestion(given, presets), join(presets, ", "));
    }
    if (fs::file_size(given) > max_user_file_size) {
        refuse("{} is larger than {}. Use `count` for equal nodes and devices.", settings.quote("KUBEVIRTCI_TOPOLOGY"),
               size_text(max_user_file_size));
    }
    return read_topology(read_file(given), given, numa_nodes);
}

}  // namespace kci
