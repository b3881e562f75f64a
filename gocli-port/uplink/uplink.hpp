#pragma once

#include "base/text.hpp"

namespace kci {

/// The helper process that is a node's only link with the host and the outside. It runs in the cluster's folder, takes
/// the frames of the node's `uplink0` from QEMU, and ends with that QEMU. vm/network.hpp gives it its orders.
/// With several control planes the hub has one too, which leads only to the address that they share.
/// A program that starts nodes runs itself as that helper. False if `words` is any other command line.
bool served_as_uplink(const Strings& words);

}  // namespace kci
