#pragma once

#include "model/guest_spec.hpp"
#include "settings/settings.hpp"

namespace kci {

/// What features may test in `when` and use in placeholders: every setting, and a few facts.
Json feature_variables(const Settings& settings, const GuestSpec& guest);
/// The same for add-ons, which have some more facts.
Json addon_variables(const Settings& settings, const GuestSpec& guest, bool nodes_have_kvm);

/// The setting that names the folder for the NFS export, chosen as kubevirtci chooses it. Null if none applies.
const Setting* nfs_data_setting(const Settings& settings);

/// See templates/driver/health-policy.yaml.
bool kubelet_repeats_health(const Provider& provider);

}  // namespace kci
