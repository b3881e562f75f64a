#pragma once

#include "contract/names.hpp"
#include "model/guest_spec.hpp"

namespace kci {

/// What every new cluster gets: DNS, the storage class and, if planned, our driver.
Json cluster_manifests(const GuestSpec& guest, bool kubevirt_legacy);
/// The volumes of the `local` class on one node.
Json local_volumes(int node);

/// A claim, a template, and a pod for each, in the provider's API version. For the device plugin, one pod.
Json example_manifests(const Provider& provider, DeviceApi device_api);

/// A KubeVirt VM that holds one NVMe device.
Json example_vm(const Provider& provider, DeviceApi device_api);

}  // namespace kci
