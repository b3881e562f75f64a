#pragma once

#include "lanes/lane_file.hpp"

namespace kci {

/// Whether the variable tells a lane's processes which cluster is theirs, and so is not a lane file's to give.
bool is_set_by_runner(std::string_view variable);

/// The caller's variables that no lane inherits. A lane's cluster is what its file says, whoever runs it.
Strings withheld_variables(const Environment& caller);

/// The settings that `up` will see in a lane.
Settings lane_settings(const Lane& lane, Environment caller);

/// Runs `work`, and puts the lane's name and line before a refusal.
void in_lane(const Lane& lane, const std::function<void()>& work);

}  // namespace kci
