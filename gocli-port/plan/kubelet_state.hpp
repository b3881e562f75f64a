#pragma once

#include "model/guest_spec.hpp"

namespace kci {

/// The files of /var/lib/kubelet with which a kubelet that had the first role would not start in the second.
/// They say which CPUs and memory each pod was given.
Strings outdated_kubelet_state(const NodeRole& before, const NodeRole& after);

}  // namespace kci
