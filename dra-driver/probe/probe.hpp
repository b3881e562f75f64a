#pragma once
// What device-probe asks of each kind. Each kind answers in kinds/*/probe/.

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "core/location.hpp"

namespace kci::probe {

struct Wishes {
    /// Whether a NIC must exchange frames with another probe.
    bool peer = false;
    std::chrono::seconds timeout{120};
};

/// One device that the container holds.
struct Held {
    std::string kind;
    std::string address;
    /// Proves that it works, and says how. It may correct `name`. Throws otherwise.
    std::function<std::string(const Wishes&, std::string& name)> drive;
};

std::vector<Held> held_disks();
std::vector<Held> held_gpus();
std::vector<Held> held_nics();
std::vector<Held> held_vgpus();

/// The two programs, which are one file so that an image holds their libraries once.
int device_probe(const std::vector<std::string>& arguments);
int nvme_probe(const std::vector<std::string>& arguments);

}  // namespace kci::probe
