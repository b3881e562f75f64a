#pragma once

#include <cstdint>

#include "base/text.hpp"

namespace kci {

struct MediatedType {
    std::string name, title;  // such as nvidia-222 and GRID T4-1B
    int instances = 0;

    bool operator==(const MediatedType&) const = default;
};

/// What a device passes for. What is empty stays as QEMU has it.
struct DeviceModel {
    std::string name;
    std::string id, pci_class;  // such as 10de:1eb8 and 0302
    std::string driver;         // the vendor's kernel driver, of which the nodes get a stand-in
    std::uint64_t memory = 0;
    std::vector<MediatedType> vgpu_types;

    bool operator==(const DeviceModel&) const = default;
};

}  // namespace kci
