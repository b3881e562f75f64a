#pragma once

#include "model/driver_source.hpp"
#include "model/provider.hpp"
#include "supply/package.hpp"

namespace kci {

/// A user's own driver, read and rendered.
struct DriverPackage : Package {
    Strings images;   // sources, as `load_images` takes them
    Strings unasked;  // those of them that the user has not named this time

    [[nodiscard]] const Chart* chart() const { return charts.empty() ? nullptr : &charts.front(); }
    /// Of a chart, its hooks too.
    [[nodiscard]] const Json& expected() const { return charts.empty() ? objects : charts.front().expected; }
};

/// The same for each spelling of its path. To name the file that marks a folder is to name the folder.
fs::path driver_place(const DriverSource& source);

/// Refuses whatever is wrong with it. A kustomization is rendered by `kubectl`, and is left empty without one.
DriverPackage read_driver(const DriverSource& source, const Provider& provider, const fs::path& kubectl,
                          const Releases& releases, Definitions definitions = Definitions::left_out);

/// Changes whenever what the package installs may. Nothing if that cannot be told.
std::optional<std::string> digest_of(const DriverPackage& package);

struct DriverPreview {
    Json objects = Json::array();  // none if only a download or a cluster can tell
    Strings images;
};

/// As much of that as needs no network.
DriverPreview preview_driver(const DriverSource& source, const Provider& provider, const Releases& releases);

/// The containers of an object's pods, init containers included.
Json containers_of(const Json& object);

}  // namespace kci
