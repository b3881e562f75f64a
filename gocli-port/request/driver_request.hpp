#pragma once

#include "model/driver_source.hpp"
#include "settings/settings.hpp"

namespace kci {

DriverSource asked_driver(const Settings& settings);

/// With each file's path made absolute, since a later command may run in another folder.
DriverSource with_full_paths(DriverSource source);

}  // namespace kci
