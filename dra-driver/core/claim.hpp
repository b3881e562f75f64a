#pragma once
// A ResourceClaim as the core sees it, whichever API version it came from.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "contract/names.hpp"
#include "contract/reports.hpp"

namespace kci::driver {

struct ClaimedDevice {
    std::string name;
    /// Empty on 1.30, where requests have no names.
    std::string request;
    /// Whether to scrub the device if another claim had it last.
    bool wipe = true;
    /// Admin access shares a device with its holder, and never wipes it.
    bool admin_access = false;
    /// Any further parameters, which only the device's profile understands.
    Json parameters;
    /// Set where the claim has a share of the device, with the amounts that the scheduler has granted it.
    std::string share;
    Json consumed;

    /// Differs between two shares of one device.
    std::string id() const { return share.empty() ? name : name + "-" + share; }
    bool is_exclusive() const { return !admin_access && share.empty(); }
    bool operator==(const ClaimedDevice&) const = default;
};

struct Claim {
    std::string claim_namespace;
    std::string name;
    std::string uid;
    /// The name of the pod's entry, for a claim made from a template.
    std::string pod_claim_name;
    std::vector<ClaimedDevice> devices;
    /// Each as "namespace/name".
    std::vector<std::string> pods;
    /// How many CDI names each of its devices has. Only the newest is given out, and all stay valid.
    int cdi_names = 1;

    std::string full_name() const { return claim_namespace + "/" + name; }
    /// With admin access a claim can hold a device twice. This lists only its first entry.
    std::vector<ClaimedDevice> distinct_devices() const {
        std::vector<ClaimedDevice> distinct;
        for (const auto& claimed : devices) {
            if (std::ranges::count(distinct, claimed.id(), &ClaimedDevice::id) == 0) distinct.push_back(claimed);
        }
        return distinct;
    }
    bool operator==(const Claim&) const = default;
};

using side_channel::Holder;

/// By device name.
using Holders = std::map<std::string, Holder>;

}  // namespace kci::driver
