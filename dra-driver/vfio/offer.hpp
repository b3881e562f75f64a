#pragma once
// What every kind that goes through VFIO publishes, and gives to a container.

#include "base/json.hpp"
#include "vfio/vfio_device.hpp"

namespace kci::vfio {

inline Json pci_attributes(const Location& location, bool kubevirt_legacy) {
    Json attributes;
    attributes["pciAddress"]["string"] = location.address;
    attributes["numaNode"]["int"] = location.numa_node;
    if (location.numa_node >= 0) attributes["resource.kubernetes.io/numaNode"]["int"] = location.numa_node;
    attributes["resource.kubernetes.io/pciBusID"]["string"] = location.address;
    attributes["resource.kubernetes.io/pcieRoot"]["string"] =
        kubevirt_legacy ? location.address : location.root_complex;
    return attributes;
}

inline Json container_edits(const Location& location) {
    constexpr int kubevirt_qemu_user = 107;
    Json edits = Json::object();
    if (location.iommu_group < 0) return edits;
    for (const std::string& path : {std::string("/dev/vfio/vfio"), group_path(location.iommu_group)}) {
        edits["deviceNodes"].push_back({{"path", path},
                                        {"permissions", "rwm"},
                                        {"fileMode", 0666},
                                        {"uid", kubevirt_qemu_user},
                                        {"gid", kubevirt_qemu_user}});
    }
    return edits;
}

}  // namespace kci::vfio
