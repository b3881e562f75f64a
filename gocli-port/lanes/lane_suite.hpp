#pragma once

#include "lanes/lane_file.hpp"
#include "model/provider.hpp"

namespace kci {

/// Adds the settings that the lane's suite needs, if it has one. Refuses a lane in which the suite cannot run.
void fit_to_suite(Lane& lane, const Provider& provider, const Environment& caller);

}  // namespace kci
