#pragma once

#include "model/driver_source.hpp"
#include "model/flags.hpp"
#include "model/guest_spec.hpp"
#include "model/host_facts.hpp"
#include "model/host_links.hpp"
#include "plan/addon.hpp"
#include "plan/topology.hpp"

namespace kci {

/// What `up` will make. Computing it reads no file and starts nothing.
struct Plan {
    GuestSpec guest;
    std::map<std::string, int> fixed_ports;
    std::vector<Addon> addons;  // each after those that it waits for
    std::string nfs_data;       // a folder for the NFS export
    DriverSource own_driver;
    std::map<std::string, std::string> gate_sources;
    std::vector<GivenFlag> own_flags;              // of the control plane, less those of kci's own features
    std::map<std::string, std::string> request;    // what a second `up` is compared with
    std::map<std::string, Secret> secret_request;  // likewise
    std::string dropins_digest;
    std::vector<int> host_ports;
    std::vector<ExtraPort> extra_ports;
    std::vector<Mount> mounts;  // that of the NFS export too
    Strings own_files;          // the nodes' files that come from the user's
    Strings secret_sources;     // the user's files and settings that may put a secret in the nodes
    /// `guest` as templates/warm-family.yaml changes it. Warm entries are of one family if this agrees.
    GuestSpec lasting;
    Strings for_devices;  // the nodes' files and kernel arguments that only a topology brings
    Strings notes, warnings;

    /// Whether the user's add-ons may start a pod that reads a mounted folder.
    [[nodiscard]] bool addons_need_mounts() const {
        return !mounts.empty() && std::ranges::any_of(addons, [](const Addon& addon) {
            return addon.own && !(addon.sources.empty() && addon.resources.empty());
        });
    }
};

/// Refuses with every problem that it finds, those of the settings included.
Plan make_plan(const Settings& settings, const Provider& provider, const HostFacts& host, const FileTree& user_dropins,
               const std::vector<AddonFolder>& own_addons = {}, const Topology& topology = {});

/// The same for a cluster that exists, and keeps its hardware. Every node gets its usual setup.
Plan plan_again(const Settings& settings, const GuestSpec& present, const Provider& provider, const HostFacts& host,
                const FileTree& user_dropins, const std::vector<AddonFolder>& own_addons);

/// The names and paths in KUBEVIRTCI_ADDONS.
Strings asked_addons(const Settings& settings);

/// A digest of all that drop-ins can change, so that the same drop-ins saved another way are the same request.
std::string effect_of_dropins(const GuestSpec& guest);

void require_devices_for_driver(const Settings& settings, const GuestSpec& guest);

}  // namespace kci
