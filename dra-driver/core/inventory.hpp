#pragma once
// Which devices the node has right now.

#include <map>
#include <mutex>
#include <set>

#include "core/config.hpp"
#include "core/device.hpp"
#include "core/lab.hpp"
#include "core/profile.hpp"

namespace kci::driver {

/// Each device is identified once per plug and boot, and the answer is kept on disk: a restarted driver could
/// not ask again while a pod has the device open.
class Inventory {
  public:
    Inventory(const Config& config, const Profiles& profiles, const Lab& lab);

    /// Looks at the hardware again, from one thread only. False if some device should be retried soon.
    bool rescan();

    /// By kind, and then by index.
    Devices devices() const;

  private:
    /// By address and plug ID.
    using Identities = std::map<std::string, Json>;
    struct Scan {
        Json traits;
        Devices devices;
        Identities identities;
        std::set<std::string> complaints;
        bool complete = true;
    };

    void scan_kind(DeviceProfile& profile, Scan& scan) const;
    void admit(const DeviceProfile& profile, const Location& location, const Json& identity, Scan& scan) const;
    void load_identities();
    void save_identities() const;

    const Config& config_;
    const Profiles& profiles_;
    const Lab& lab_;
    std::string boot_id_;
    Identities identities_;
    /// Those of the last scan, which are not logged again.
    std::set<std::string> complaints_;
    mutable std::mutex mutex_;
    Devices devices_;
};

}  // namespace kci::driver
