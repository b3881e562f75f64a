#include "request/addon_request.hpp"

#include "plan/addon_catalogue.hpp"
#include "request/user_folder.hpp"
#include "settings/values.hpp"

namespace kci {

std::vector<AddonFolder> read_own_addons(const Strings& names_or_paths) {
    std::vector<AddonFolder> folders;
    Problems problems;
    for (const auto& path : names_or_paths) {
        if (!contains(path, "/")) continue;
        problems.check([&] {
            const std::string name = addon_name(path);
            if (!fs::is_directory(path))
                refuse("the add-on {} is not a folder. Name the folder that holds its addon.yaml.", printable(path));
            if (!is_safe_name(name)) {
                refuse("\"{}\" cannot name an add-on. Rename the folder to {}.", printable(name),
                       accepted_values(setting_named("KUBEVIRTCI_PREFIX")));
            }
            for (const auto& other : folders) {
                if (other.name == name && other.origin != path)
                    refuse("the add-ons {} and {} have the same name. Rename one folder.", other.origin, path);
            }
            folders.push_back({name, path, read_folder(path, max_addon_file_size), true});
        });
    }
    problems.require_none();
    return folders;
}

AddonSupplier addon_supplier(const Settings& settings, const Folders& folders, const GuestSpec& guest) {
    return {{download_source(settings, folders)},
            {folders.downloads(), settings.secret("KUBEVIRTCI_IMAGE_MIRROR"), settings.on("KUBEVIRTCI_OFFLINE")},
            guest.provider,
            settings.is_set("KUBEVIRTCI_PROXY")};
}

}  // namespace kci
