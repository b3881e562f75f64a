#include "request/host_folders.hpp"

#include "base/error.hpp"
#include "plan/variables.hpp"

namespace kci {

void require_shareable(const fs::path& folder, const std::string& origin) {
    std::error_code unseen;
    if (!fs::is_directory(folder, unseen) || ::access(folder.c_str(), R_OK | X_OK) != 0)
        refuse("{} is not a folder that you can read. Name one that is.", origin);
}

void check_host_folders(const Settings& settings, Plan& plan) {
    for (const auto& mount : plan.mounts)
        require_shareable(mount.host, printable(mount.host) + " in KUBEVIRTCI_MOUNTS");
    const Setting* for_nfs = nfs_data_setting(settings);
    if (for_nfs == nullptr) return;
    if (std::error_code unseen; fs::exists(plan.nfs_data, unseen))
        return require_shareable(plan.nfs_data, settings.quote(*for_nfs));
    if (for_nfs->id() != "KUBEVIRT_NFS_DIR")
        plan.warnings.push_back(settings.quote(*for_nfs) + " does not exist, so the NFS export starts empty.");
    plan.nfs_data.clear();
}

}  // namespace kci
