#pragma once

#include "lanes/lane_file.hpp"

namespace kci {

/// What a lane's processes get beside the caller's variables: its settings, its `env` and the runner's own.
/// Each path in a setting or in PATH is absolute, since the command may change folder.
Environment lane_environment(const Lane& lane, const Environment& caller, const Environment& of_runner);

/// The files and folders that the lane's own settings name, by their absolute paths.
Strings paths_in_settings(const Lane& lane);

}  // namespace kci
