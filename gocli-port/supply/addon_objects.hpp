#pragma once

#include "base/files.hpp"
#include "plan/addon.hpp"

/// What is done to an add-on's objects between reading and applying them.
namespace kci {

/// The add-on's `namespace`, `patches` and `replaceImages`, as a value that `kci post-render` can be given.
/// Empty if it has none. Otherwise `kubectl` is asked for the program that does the work.
Json customisation_of(const Addon& addon, const std::function<fs::path()>& kubectl);
/// Adds that the objects are to use the nodes' own copies, whose names `on_nodes` has by the names in the objects.
void use_loaded_images(Json& customisation, const std::map<std::string, std::string>& on_nodes);
/// What `kubectl kustomize` makes of the objects. They keep their order.
Json customised(Json objects, const Json& customisation);

/// Refuses a patch or a replacement that fits none of the objects, which kustomize would pass over in silence.
void require_matches(const Json& objects, const Addon& addon);
/// The images of the objects' containers, and those that the add-on names or matches.
Strings images_of(const Json& objects, const Addon& addon);

}  // namespace kci
