#pragma once

#include "image/image_store.hpp"
#include "model/guest_spec.hpp"
#include "settings/settings.hpp"

namespace kci {

/// From KUBEVIRTCI_KERNEL, KUBEVIRTCI_SELINUX and KUBEVIRTCI_CONTROL_PLANES.
Tailoring asked_tailoring(const Settings& settings);
/// Refuses a user's kernel that lacks what these guests need, and gives the recipe's modules its headers.
void fit_own_kernel(const Settings& settings, const GuestSpec& guest, ImageRecipe& recipe);
/// Where `make bindeb-pkg` puts them.
fs::path headers_beside(const fs::path& kernel);

}  // namespace kci
