#include "lanes/lane_pod.hpp"

#include "documents/embedded.hpp"
#include "lanes/isolation.hpp"
#include "plan/machine.hpp"
#include "request/topology_request.hpp"

namespace kci {

Lanes cells_of(const Lanes& lanes) {
    Lanes cells;
    for (const auto& lane : lanes) {
        const bool is_split = lane.shards > 1 && lane.only_shard == 0;
        for (int shard = 1; shard <= (is_split ? lane.shards : 1); ++shard)
            cells.emplace_back(lane).only_shard = is_split ? shard : lane.only_shard;
    }
    return cells;
}

std::string cell_name(const Lane& cell) {
    return cell.only_shard == 0 ? cell.name : fmt::format("{}-shard-{}", cell.name, cell.only_shard);
}

Json Grant::variables() const {
    return {{"cpus", std::to_string(cpus)},
            {"memory", fmt::format("{}Mi", memory / MiB)},
            {"minutes", minutes},
            {"seconds", minutes * 60}};
}

Grant grant_of(const Lane& cell) {
    // The engine's deadline is a last resort: it leaves time for an image build, `up`, the logs and `down`.
    constexpr std::chrono::minutes around_the_test = 1h;
    const Settings settings = lane_settings(cell, {});
    Strings notes;
    GuestSpec guest;
    plan_machines(settings, {.cpus = 2, .memory = 8 * TiB}, chosen_topology(settings), guest, notes);
    // A third on top, as kci gives nodes three quarters of a container's limit.
    const std::uint64_t memory = (guest.total(&Machine::memory) * 4 / 3 + GiB - 1) / GiB * GiB;
    const int scripts = 1 + (cell.setup.empty() ? 0 : 1) + (cell.teardown.empty() ? 0 : 1);
    const int attempts = cell.repeat > 0 ? cell.repeat : 1 + cell.retries;
    return {guest.total(&Machine::cpus), memory,
            std::chrono::ceil<std::chrono::minutes>(cell.timeout * scripts * attempts + around_the_test).count()};
}

Json pod_spec(const Grant& grant, const Json& ci, const std::string& image, const Strings& command) {
    Json variables = grant.variables();
    variables.update({{"image", image}, {"command", command}});
    Json pod = render_template("lanes/pod.yaml", variables).front();
    if (ci.contains("nodeSelector")) pod["nodeSelector"] = ci.at("nodeSelector");
    return pod;
}

}  // namespace kci
