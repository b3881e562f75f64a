#pragma once

#include <array>

#include "base/names.hpp"

/// What kci and its driver must agree on. Users' manifests and scripts rely on these names too, so none may change.
namespace kci {

inline const std::string driver_name = "pci.resource.kubevirt.io";

/// How pods get devices. With `none`, disks stay ordinary block devices of their node.
enum class DeviceApi { none, dra, device_plugin };
constexpr auto names_of(DeviceApi) { return std::array{"", "dra", "device-plugin"}; }

/// The served version of resource.k8s.io, oldest first. It also tells which protocol the kubelet speaks.
enum class DraVersion { v1alpha2, v1alpha3, v1beta1, v1 };
constexpr auto names_of(DraVersion) { return std::array{"v1alpha2", "v1alpha3", "v1beta1", "v1"}; }

/// A device's name everywhere, such as nvme-0. Addresses and IOMMU groups can change, and this does not.
inline std::string device_name(const std::string& kind, int index) { return kind + "-" + std::to_string(index); }

/// The namespaces of `kci verify` and `kci driver check`. Their claims only borrow a device: the driver neither wipes
/// it for them, nor forgets whose data it holds.
inline const std::string verify_namespace = "kci-verify", check_namespace = "kci-check";
inline bool only_borrows(const std::string& claim_namespace) {
    return claim_namespace == verify_namespace || claim_namespace == check_namespace;
}

}  // namespace kci
