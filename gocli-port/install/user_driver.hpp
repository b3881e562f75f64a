#pragma once

#include "install/rollout.hpp"
#include "supply/driver_package.hpp"

namespace kci {

/// What becomes of a driver that does not come up.
enum class OnFailure { undo, retain };

/// The driver could not be installed, and the one before it has had to go.
struct DriverLost : Error {
    using Error::Error;
};

DriverPackage read_driver(const DriverSource& source, const Cluster& cluster);

/// Loads the images, puts the objects in the place of those of the last driver that it installed, and waits until the
/// kubelets use the new one.
void install_driver(const Cluster& cluster, const DriverPackage& package, OnFailure on_failure = OnFailure::undo);
/// Waits for the pods of the installed driver on a node that has just joined.
void await_installed_driver(const Cluster& cluster);

}  // namespace kci
