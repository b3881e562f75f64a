#pragma once

#include "kube/slices.hpp"

/// Where a pod may run, and which taints keep a request from a device.
namespace kci {

/// Whether a Node object meets a NodeSelector. A null one admits every node.
bool meets(const Json& node, const Json& selector);
/// By the pod's node name, node selector and required node affinity.
bool may_run_on(const Json& pod, const Json& node);
/// Whether pods on this node can use the device.
bool reaches(const Json& node, const OfferedDevice& device);

/// As `key=value:effect`, the first of the device's own taints and of those from DeviceTaintRules that none of
/// `tolerations` covers. Empty if there is none.
std::string untolerated_taint(const OfferedDevice& device, const Json& rules, const Json& tolerations);

}  // namespace kci
