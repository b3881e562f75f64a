#pragma once

#include "base/text.hpp"
#include "contract/names.hpp"

/// How the driver offers a node's hardware. kci waits for exactly these names.
namespace kci {

/// What the API server takes in a slice or a class. From 1.35, counters need a slice of their own.
enum class DraFeature { partitions, counter_slices, taints, capacity, binding, extended_resources };
constexpr auto names_of(DraFeature) {
    return std::array{"partitions", "counter-slices", "taints", "capacity", "binding", "extended-resources"};
}

/// One of kubevirtci's device lanes, under whose names a kind is offered.
enum class DeviceLane { sriov, fake_vfio };
constexpr auto names_of(DeviceLane) { return std::array{"sriov", "fake-vfio"}; }

inline const std::string sriov_driver_name = "sriovnetwork.k8snetworkplumbingwg.io";
inline const std::string fake_vfio_driver_name = "vfio-gpu.example.com";

/// A topology may add any attribute but these.
inline const Strings own_attributes{"PFName",   "deviceID", "driverVersion", "index",    "kind",       "mac",
                                    "mdevUUID", "model",    "numaNode",      "parent",   "pciAddress", "pfPciAddress",
                                    "serial",   "type",     "uuid",          "vendorID", "vfID"};
inline const std::string standard_attribute_domain = "resource.kubernetes.io/";

struct Offering {
    Strings kinds{"nvme"};
    std::vector<DraFeature> features;
    std::vector<DeviceLane> lanes;

    [[nodiscard]] bool has(DraFeature feature) const { return includes(features, feature); }
    [[nodiscard]] bool has(DeviceLane lane) const { return includes(lanes, lane); }

    [[nodiscard]] std::string driver_of(const std::string& kind) const {
        if (kind == "nic" && has(DeviceLane::sriov)) return sriov_driver_name;
        return kind == "gpu" && has(DeviceLane::fake_vfio) ? fake_vfio_driver_name : driver_name;
    }
    /// Our own name comes first.
    [[nodiscard]] Strings drivers() const {
        Strings names{driver_name};
        for (const auto& kind : kinds) {
            if (!includes(names, driver_of(kind))) names.push_back(driver_of(kind));
        }
        return names;
    }
    /// What a container asks for in its limits.
    [[nodiscard]] std::string resource_of(const std::string& kind) const {
        return kind == "nic" && has(DeviceLane::sriov) ? "kubevirt.io/sriov_net" : "devices.kubevirt.io/" + kind;
    }
};

inline std::string class_of(const std::string& kind) { return (kind == "nvme" ? "pci" : kind) + ".kubevirt.io"; }

inline std::string kind_of(const std::string& name) { return name.substr(0, name.find('-')); }

/// nic-0 for its part nic-0-vf1, and for itself.
inline std::string whole_of(const std::string& name) { return name.substr(0, name.find('-', name.find('-') + 1)); }

inline std::string virtual_function_name(const std::string& card, int number) {
    return card + "-vf" + std::to_string(number);
}

struct VgpuType {
    const char* name;
    std::uint64_t bytes;
    int with_counters, without_counters;  // how many of it a parent offers
};

/// The typed vGPUs of a parent draw on `vgpu_typed_bytes`. Without counters, so few are offered that all fit at once.
inline constexpr std::array vgpu_types{VgpuType{"small", 4 * MiB, 4, 4}, VgpuType{"medium", 16 * MiB, 4, 3},
                                       VgpuType{"large", 64 * MiB, 2, 1}};
inline constexpr std::uint64_t vgpu_typed_bytes = 128 * MiB, vgpu_shared_bytes = 64 * MiB;

/// Such as vgpu-0-large-1, and vgpu-0-shared, of which claims take any amount that is a type's.
inline Strings vgpu_names(const std::string& parent, const Offering& offering) {
    Strings names;
    for (const auto& type : vgpu_types) {
        const int count = offering.has(DraFeature::partitions) ? type.with_counters : type.without_counters;
        for (int number = 0; number < count; ++number) names.push_back(device_name(parent + "-" + type.name, number));
    }
    if (offering.has(DraFeature::capacity)) names.push_back(parent + "-shared");
    return names;
}

}  // namespace kci
