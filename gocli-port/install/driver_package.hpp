#pragma once

#include "install/driver_chart.hpp"
#include "model/provider.hpp"

namespace kci {

/// A user's own driver, read and rendered.
struct DriverPackage {
    Json objects = Json::array();  // of a chart, its hooks too
    Strings images;                // sources, as `load_images` takes them
    std::optional<DriverChart> chart;
};

/// The same for each spelling of its path. To name the file that marks a folder is to name the folder.
fs::path driver_place(const DriverSource& source);

/// Refuses whatever is wrong with it. A kustomization is rendered by `kubectl`, and is left empty without one.
DriverPackage read_driver(const DriverSource& source, const Provider& provider, const fs::path& kubectl);
/// As much of that as needs no network.
void check_driver(const DriverSource& source, const Provider& provider);

/// The containers of an object's pods, init containers included.
Json containers_of(const Json& object);

}  // namespace kci
