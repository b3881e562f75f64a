#pragma once

#include "plan/addon.hpp"

/// What kci does to an add-on's objects between reading and applying them.
namespace kci {

/// Moves the objects to the add-on's namespace, patches them and replaces their images.
/// A patch whose target is not among them is refused.
void customise(Json& objects, const Addon& addon);

/// The images of the objects' containers, and those that the add-on names or matches.
Strings images_of(const Json& objects, const Addon& addon);
/// Makes the objects use the nodes' own copies, whose names `on_nodes` has by the names in the objects.
void use_loaded_images(Json& objects, const std::map<std::string, std::string>& on_nodes);

}  // namespace kci
