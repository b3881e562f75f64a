#include "request/host_folders.hpp"

#include "base/error.hpp"
#include "plan/variables.hpp"

namespace kci {

void require_shareable(const fs::path& folder, const std::string& origin) {
    std::error_code unseen;
    if (fs::is_regular_file(folder, unseen))
        refuse("{}: {} is a file. Name the folder that holds it.", origin, printable(folder.string()));
    if (!fs::is_directory(folder, unseen) || ::access(folder.c_str(), R_OK | X_OK) != 0)
        refuse("{}: {} is not a folder that you can read. Name one that is.", origin, printable(folder.string()));
}

void check_host_folders(const Settings& settings, Plan& plan) {
    const Setting* for_nfs = nfs_data_setting(settings);
    if (std::error_code unseen; for_nfs != nullptr && !fs::exists(plan.nfs_data, unseen)) {
        if (can_write_in(plan.nfs_data)) {
            plan.notes.push_back(settings.quote(*for_nfs) + " does not exist, and `up` makes it.");
        } else {
            plan.warnings.push_back(settings.quote(*for_nfs) +
                                    " does not exist and cannot be made, so the NFS export stays on node01's disk.");
            std::erase_if(plan.mounts, [](const Mount& mount) { return mount.is_nfs_export(); });
            plan.nfs_data.clear();
        }
    } else if (for_nfs != nullptr) {
        require_shareable(plan.nfs_data, settings.quote(*for_nfs));
    }
    for (const auto& mount : plan.mounts) {
        if (mount.host != plan.nfs_data) require_shareable(mount.host, settings.quote("KUBEVIRTCI_MOUNTS"));
    }
}

}  // namespace kci
