#pragma once

#include "probes/driver_check/trial.hpp"

/// Stopping and starting the driver's pods.
namespace kci {

/// The driver's pod on the trial's node. Null if it has none but one that is ending.
Json plugin_pod(const Trial& trial);
/// A driver may offer one card in two classes, and withdraw the one while a claim holds the other. So where claims come
/// or go, only the class that is checked must stay as it is.
enum class Among { all_classes, checked_class };
/// The names of the untainted devices that the driver offers on the trial's node.
Strings usable_devices(const Trial& trial, Among among = Among::all_classes);

/// Runs `disruption`, and expects that the kubelet then registers a new plugin, which offers the same devices as
/// before.
void expect_return(const Trial& trial, const std::function<void()>& disruption, Among among = Among::all_classes);
/// The same, where the plugin's socket may stay as it is.
void expect_offer(const Trial& trial, const Strings& devices, double registered_since,
                  Among among = Among::all_classes);

/// Returns when no pod of the driver is left on any node.
void stop_driver(const Trial& trial);
/// Changes the pods' template, so that the DaemonSet replaces them by its own strategy.
void roll_driver(const Trial& trial);
/// Undoes those two, if either is in effect. True if it was.
bool restore_daemon_set(const Cluster& cluster, const Json& daemon_set);

/// A shell command for the node that sets $pids to the processes of the driver's containers.
std::string find_plugin_processes(const Trial& trial);

}  // namespace kci
