#include "request/topology_request.hpp"

#include "request/user_folder.hpp"

namespace kci {
namespace {

bool is_readable(const fs::path& file) {
    std::error_code unseen;
    return fs::is_regular_file(file, unseen) && ::access(file.c_str(), R_OK) == 0;
}

}  // namespace

ModelFile find_model(const fs::path& folder, const std::string& given, const std::string& where) {
    const fs::path file = (folder / given).lexically_normal();
    if (includes(model_names(), given) || !is_readable(file)) return built_in_model(given, where);
    if (fs::file_size(file) > max_user_file_size)
        refuse("{}: {} is larger than {}. Is it the right file?", where, printable(given),
               size_text(max_user_file_size));
    ModelFile found = read_model(read_file(file), file);
    found.path = fs::absolute(file);
    return found;
}

Topology chosen_topology(const Settings& settings) {
    const std::string given = settings.text("KUBEVIRTCI_TOPOLOGY");
    if (given.empty()) return lane_topology(settings);
    const int numa_nodes = settings.number("KUBEVIRT_NUM_NUMA_NODES");
    const Strings presets = preset_names();
    if (includes(presets, given))
        return read_topology(embedded("templates/topologies/" + given + ".yaml"), given, numa_nodes);
    if (!is_readable(given)) {
        refuse("{} is neither a preset nor a file that you can read.{} The presets are {}.",
               settings.quote("KUBEVIRTCI_TOPOLOGY"), suggestion(given, presets), join(presets, ", "));
    }
    if (fs::file_size(given) > max_user_file_size) {
        refuse("{} is larger than {}. Use `count` for equal nodes and devices.", settings.quote("KUBEVIRTCI_TOPOLOGY"),
               size_text(max_user_file_size));
    }
    return read_topology(read_file(given), given, numa_nodes,
                         std::bind_front(find_model, fs::path(given).parent_path()));
}

}  // namespace kci
