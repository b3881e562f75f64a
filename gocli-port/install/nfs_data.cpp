#include "install/nfs_data.hpp"

#include <fcntl.h>

#include "base/shell.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// As in templates/addons/nfs/.
const fs::path export_folder = "/var/lib/kci/nfs";

}  // namespace

void copy_nfs_data(const Cluster& cluster, const fs::path& folder) {
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        const fs::path relative = entry.path().lexically_relative(folder);
        const std::string target = shell_quote((export_folder / relative).string());
        const auto mode = static_cast<int>(entry.status().permissions() & fs::perms::all);
        const Guest guest = cluster.timed_for(Work::addons).guest(cluster.control_plane());
        Phase::detail(printable(relative.string()));
        if (entry.is_symlink()) {
            guest.run(fmt::format("ln -sfT -- {} {}", shell_quote(fs::read_symlink(entry).string()), target));
        } else if (entry.is_directory()) {
            guest.run(fmt::format("install -d -m {:o} {}", mode, target));
        } else if (entry.is_regular_file()) {
            const Fd file = open_file(entry, O_RDONLY);
            const Outcome outcome =
                guest.try_run(fmt::format("cp --sparse=always /dev/stdin {0} && chmod {1:o} {0}", target, mode),
                              {.input = file.get()});
            if (outcome.status != 0)
                fail("cannot copy {} into the NFS export: {}", entry.path().string(), trim(outcome.err));
        }
    }
}

}  // namespace kci
