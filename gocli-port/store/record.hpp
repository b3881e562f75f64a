#pragma once

#include <set>
#include "base/files.hpp"
#include "model/driver_source.hpp"
#include "model/guest_spec.hpp"
#include "model/host_links.hpp"

namespace kci {

/// What `kci node fail` can do to a node.
enum class NodeFault { power, freeze, kubelet, partition, slow };
constexpr auto names_of(NodeFault) { return std::array{"power", "freeze", "kubelet", "partition", "slow"}; }

struct NodeRecord {
    enum class Role { worker, control_plane };

    int number = 0;
    Devices devices;
    PciLayout pci;
    std::map<std::string, int> ports;  // on the host's loopback, by name
    Role role = Role::worker;
    std::string image = "image";  // the folder of its kernel and of the disk below its root disk
    std::optional<NodeFault> fault;

    /// What was done to it, for a node that has a fault.
    [[nodiscard]] std::string fault_text() const;
    [[nodiscard]] std::string fault_remedy() const;
};

constexpr auto names_of(NodeRecord::Role) { return std::array{"worker", "control-plane"}; }

struct AddonRecord {
    std::string name, title, release;
    std::string digest, node_digest;  // as `Addon` has them
    bool pinned = false;
    int first_disk = 0;
    Strings modules;
    Strings images;                                    // the host's copies, which each node gets
    std::map<std::string, std::string> files;          // SHA-256 by URL
    std::map<std::string, std::string> image_digests;  // by name, what each tag stood for
    Json objects = Json::array();                      // the kinds and names of all that no release of Helm removes
    std::set<std::pair<std::string, std::string>> releases;  // Helm's, by name and namespace
    Json awaited = Json::array();
    bool ready = false;

    /// Empty if that is not known.
    [[nodiscard]] std::string digest_of(const std::string& image) const {
        return image_digests.contains(image) ? image_digests.at(image) : "";
    }
};

/// What the user last asked the cluster to be. docs/architecture.md draws the states.
enum class Stage { creating, running, stopped, failed, paused };
constexpr auto names_of(Stage) { return std::array{"creating", "running", "stopped", "failed", "paused"}; }

/// A change that has begun. It is stored before anything is touched, so that it can be finished after a kill.
struct Operation {
    enum class Kind {
        start,
        add_node,
        remove_node,
        add_device,
        change_device,
        remove_device,
        save_snapshot,
        restore_snapshot,
        fork,
        reset,
        save_driver,
        upgrade
    };
    /// How far the devices have come that `remove_device`, `save_snapshot` and `fork` take out.
    enum class Removal { none, withdrawn, unplugging };

    Kind kind = Kind::start;
    int node = 0;
    std::optional<Device> device;
    std::string snapshot;
    Removal removal = Removal::none;
    std::vector<int> nodes;  // that an upgrade is for
};

constexpr auto names_of(Operation::Kind) {
    return std::array{"start",         "node add",      "node remove",   "device add",
                      "device change", "device remove", "snapshot save", "snapshot restore",
                      "fork",          "reset",         "driver save",   "upgrade"};
}
constexpr auto names_of(Operation::Removal) { return std::array{"none", "withdrawn", "unplugging"}; }

/// What commands can change in a cluster after `up`. A restore rewinds it as one value.
struct ClusterContents {
    std::vector<NodeRecord> nodes;
    std::vector<AddonRecord> addons;
    DriverSource own_driver;
    bool own_driver_missing = false;  // until it is installed, so that the next `up` tries again
    std::string driver_build;         // the digest of ours, or empty for the one that came with the node image

    [[nodiscard]] std::vector<int> node_numbers() const;
    [[nodiscard]] std::vector<int> nodes_without_faults() const;
    [[nodiscard]] std::vector<int> control_planes() const;
};

/// cluster.json. It holds the whole guest spec, so a later kci runs the cluster as it was made.
struct ClusterRecord : ClusterContents {
    std::string name;
    std::string id;  // random; in the API server's certificate
    std::string config_path;
    std::int64_t created = 0;
    Stage stage = Stage::creating;
    std::optional<Operation> pending;
    std::map<std::string, std::string> request;
    std::map<std::string, Secret> secret_request;
    std::string dropins_digest;  // of the user's own alone, so that it outlasts a change of kci's
    GuestSpec guest;
    Strings own_files;  // the nodes' files that come from the user's
    Json image_variables;
    std::map<std::string, int> fixed_ports;
    std::vector<int> host_ports;
    std::vector<ExtraPort> extra_ports;
    std::vector<Mount> mounts;
    bool has_had_mounts = false;  // so the nodes of a snapshot may have some that are gone since
    std::string qemu;
    std::string forked_from;  // a cluster's name

    [[nodiscard]] bool is_pending(Operation::Kind kind) const { return pending && pending->kind == kind; }
    /// The disks are then of no use until the pending operation is finished.
    [[nodiscard]] bool is_being_replaced() const {
        return is_pending(Operation::Kind::restore_snapshot) || is_pending(Operation::Kind::reset);
    }
    /// For a cluster that is left half made: which command was interrupted, and what to run.
    [[nodiscard]] std::string interrupted_making() const;
    /// Those of the host's loopback that the user has named, the proxy's included.
    [[nodiscard]] std::vector<int> reachable_host_ports() const;
    /// Takes all that an upgrade can change from another record of this cluster.
    void adopt_configuration(const ClusterRecord& other);
    /// Gives each new mount its id, and a path without links.
    void adopt_mounts();
    [[nodiscard]] bool exports_host_folder() const;
    NodeRecord& node(int number);
    [[nodiscard]] const NodeRecord& node(int number) const { return const_cast<ClusterRecord&>(*this).node(number); }
    [[nodiscard]] bool is_control_plane(int number) const {
        return node(number).role == NodeRecord::Role::control_plane;
    }
    /// The first node that has that role.
    [[nodiscard]] int control_plane() const;
    /// Refuses a name that is not one of this cluster's nodes.
    [[nodiscard]] int node_called(const std::string& typed) const;
};

ClusterRecord read_record(const fs::path& file);
void write_record(const fs::path& file, const ClusterRecord& record);

/// The members that may be published. None holds a file of the user's, or a secret.
Json public_record(const ClusterRecord& record);

/// The add-ons that a warm entry holds.
struct SavedAddons {
    std::vector<AddonRecord> addons;
    std::optional<std::int64_t> good_until;  // if they have certificates
};
SavedAddons read_saved_addons(const fs::path& file);
void write_saved_addons(const fs::path& file, const SavedAddons& saved);

Json guest_json(const GuestSpec& guest);

}  // namespace kci
