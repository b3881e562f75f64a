#pragma once

#include "base/json.hpp"

/// Each turns a file of a released version into one of the next. They use nothing else of kci, so that no later
/// change of it can alter what an old file means.
namespace kci {

void record_from_version_1(Json& record);
void record_from_version_2(Json& record);
void saved_image_from_version_1(Json& saved);

}  // namespace kci
