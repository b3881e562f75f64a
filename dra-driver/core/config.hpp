#pragma once
// How the driver was asked to run, and where its files are.

#include <chrono>
#include <filesystem>
#include <string>

#include "contract/hardware.hpp"
#include "contract/side_channel.hpp"

namespace kci::driver {

inline const std::string driver_version = KCI_DRIVER_VERSION;

/// The container mounts each of these at the path it has on the node.
struct Paths {
    std::filesystem::path root = "/";

    auto under_root(const std::filesystem::path& path) const { return root / path.relative_path(); }
    auto vfio() const { return root / "dev/vfio"; }
    auto boot_id() const { return root / "proc/sys/kernel/random/boot_id"; }
    auto cdi() const { return root / "var/run/cdi"; }
    auto service_account() const { return root / "var/run/secrets/kubernetes.io/serviceaccount"; }
    auto failed() const { return under_root(side_channel::failed_folder); }
    auto faults() const { return under_root(side_channel::faults_folder); }
    auto slots() const { return under_root(side_channel::slots_folder); }
    auto traits() const { return under_root(side_channel::traits_file); }
    auto devices_report() const { return under_root(side_channel::devices_report); }
    auto history_report() const { return under_root(side_channel::history_report); }
    auto identities() const { return devices_report().replace_filename("identities.json"); }
    auto kubelet() const { return root / "var/lib/kubelet"; }
    auto plugin() const { return kubelet() / "plugins" / driver_name; }
    auto checkpoint() const { return plugin() / "checkpoint.json"; }
    auto metadata() const { return plugin() / "metadata"; }
    auto dra_socket(const std::string& driver = driver_name) const {
        return plugin() / ((driver == driver_name ? "dra" : driver) + ".sock");
    }
    auto registration_socket(const std::string& driver = driver_name) const {
        return kubelet() / "plugins_registry" / (driver + "-reg.sock");
    }
    auto device_plugins() const { return kubelet() / "device-plugins"; }
    auto device_plugin_socket(const std::string& kind) const { return device_plugins() / ("kci-" + kind + ".sock"); }
    auto pod_resources_socket() const { return kubelet() / "pod-resources/kubelet.sock"; }
};

struct Config {
    DeviceApi mode = DeviceApi::dra;
    DraVersion api_version = DraVersion::v1;
    /// KubeVirt 1.6 and 1.7 read a device's full address from pcieRoot.
    bool kubevirt_legacy = false;
    Offering offering;
    std::string node_name;
    Paths paths;
    /// How long the kubelet has to unprepare a claim that no pod wants any more, before the driver does so itself.
    std::chrono::milliseconds abandoned_after = std::chrono::minutes(5);
};

/// Applies one `--name=value` argument. Throws std::invalid_argument.
void apply_flag(Config& config, const std::string& argument);
/// Likewise for the value of DRA_FEATURES.
void add_features(Config& config, const std::string& names);

}  // namespace kci::driver
