#pragma once

#include "kube/slices.hpp"

/// Spells a device and a DRA selector for the CEL of an admission policy, which lacks two things that DRA's has.
namespace kci {

/// The value that selectors know as `device`. Each domain that one of `selectors` names is there, if only empty.
std::string device_as_cel(const OfferedDevice& device, const Strings& selectors);
/// The selector, with each `cel.bind` written as the macro `map`.
std::string without_bindings(std::string selector);
/// Those of the device's attributes and capacities that the selector names, as `size=1Gi`.
Strings values_named_in(const std::string& selector, const OfferedDevice& device);

}  // namespace kci
