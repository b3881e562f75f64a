#pragma once

#include "contract/names.hpp"
#include "model/guest_spec.hpp"

namespace kci {

/// What every new cluster gets: DNS, the storage class and, if planned, our driver.
Json cluster_manifests(const GuestSpec& guest, bool kubevirt_legacy);
/// The volumes of the `local` class on one node.
Json local_volumes(int node);

}  // namespace kci
