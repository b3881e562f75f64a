#pragma once

#include "cluster/cluster.hpp"
#include "kube/slices.hpp"

namespace kci {

/// Takes the cluster to a provider, and keeps its gates.
using Upgrader = std::function<void(const Cluster&, const std::string& provider)>;

/// What the user says of the driver. Whatever is empty is found in the cluster.
struct CheckWishes {
    std::string driver, device_class, daemon_set;
    Json parameters;
    std::string image, command;
    bool prefers_worker = false;
    std::string other_provider;
    Upgrader upgrade;

    /// Takes the parameters, the image and the command from a file.
    void read(const fs::path& file);
};

/// The driver under test, on one node and through one of its classes.
struct Subject {
    std::string driver, device_class;
    Json daemon_set;  // its kind and name
    int node = 0;
    std::vector<OfferedDevice> devices;  // of the class, on the node
    std::size_t free = 0;                // how many of them no claim had at the start
    Json parameters;
    std::string image, command;
    std::string other_provider;
    Upgrader upgrade;
};

Subject find_subject(const Cluster& cluster, const CheckWishes& wishes);

Json slices_of(const Cluster& cluster, const std::string& driver);

}  // namespace kci
