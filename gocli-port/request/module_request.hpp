#pragma once

#include "image/module_layer.hpp"
#include "settings/settings.hpp"

namespace kci {

Strings module_folders(const Settings& settings);
/// The folders of KUBEVIRTCI_MODULES, without what a build has left in them.
std::vector<ModuleSource> own_modules(const Settings& settings);
std::string digest_of(const std::vector<ModuleSource>& modules);

}  // namespace kci
