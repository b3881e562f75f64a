#pragma once

#include "lanes/lane_file.hpp"

/// What every engine that gives a lane a machine of its own has to know.
namespace kci {

/// A lane for each shard, since each gets a machine.
Lanes cells_of(const Lanes& lanes);
/// The lane's name, with the shard if it is one.
std::string cell_name(const Lane& cell);

/// What an engine must grant a cell.
struct Grant {
    int cpus = 0;
    std::uint64_t memory = 0;
    std::int64_t minutes = 0;

    [[nodiscard]] Json variables() const;
};
Grant grant_of(const Lane& cell);

/// Of a Job. `ci` is that of the lanes.
Json pod_spec(const Grant& grant, const Json& ci, const std::string& image, const Strings& command);

}  // namespace kci
