#pragma once
// All that the driver knows about one kind of device. Each folder in kinds/ has one profile.

#include <memory>
#include <stdexcept>

#include "core/claim.hpp"
#include "core/config.hpp"
#include "core/device.hpp"

namespace kci::driver {

struct KindNames {
    std::string kind;
    /// The `kind` of its opaque parameters.
    std::string parameters;
    /// The variable in which KubeVirt expects the addresses of a container's devices.
    std::string addresses_variable;
    /// Its resource in device-plugin mode. Without one, its devices are offered only through DRA.
    std::string plugin_resource;
    /// The name under which DRA knows its devices.
    std::string driver = driver_name;
};

/// Is called from several threads at once, though never twice at once to open one device.
class DeviceProfile {
  public:
    explicit DeviceProfile(KindNames kind_names) : names(std::move(kind_names)) {}
    virtual ~DeviceProfile() = default;

    virtual std::vector<Location> discover() = 0;
    /// Asks the device what it is. This may be slow, and may fail while it is in use, so the answer is stored.
    virtual Json identify(const Location& location) = 0;
    /// Gives the device a name, attributes and capacity. Throws, with the reason, if it is not to be offered.
    virtual Device describe(const Location& location, const Json& identity, const Config& config) const = 0;

    /// Whether some process has the device open.
    virtual bool in_use(const Device& device) = 0;
    /// Removes what the last holder left on the device. This may be slow.
    virtual void scrub(const Device& device) = 0;

    /// Takes one field of a claim's opaque parameters. Throws std::invalid_argument if it does not understand it.
    virtual void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const = 0;
    /// CDI's `containerEdits`. In device-plugin mode there is no claim, and `claimed` is null.
    virtual Json container_edits(const Device& device, const ClaimedDevice* claimed) const = 0;

    // For devices that are made or changed for a claim. These three are quick, are called one at a time, and may be
    // repeated at any moment.

    /// Makes the device what the claim asks for.
    virtual void provide(const Device&, const ClaimedDevice&) {}
    /// In device-plugin mode, makes it ready for any container.
    virtual void provide_unclaimed(const Device&) {}
    /// Undoes `provide` for all of its devices but those that are held.
    virtual void reclaim(const Devices&, const std::vector<ClaimedDevice>& /*held*/) {}

    /// The device as its container and KubeVirt see it.
    virtual Device as_provided(Device device, const ClaimedDevice&) const { return device; }
    /// For the claim's status.
    virtual Json network_data(const Device&, const ClaimedDevice&) const { return nullptr; }

    const KindNames names;

  protected:
    /// `set_parameter` for a kind that has only this one.
    static void set_wipe(const std::string& field, const Json& value, ClaimedDevice& claimed) {
        if (field != "wipe") fail<std::invalid_argument>("unknown field '{}'; the only one is 'wipe'", field);
        if (!value.is_boolean()) fail<std::invalid_argument>("wipe must be true or false, not {}", value.dump());
        claimed.wipe = value;
    }
};

using Profiles = std::vector<std::shared_ptr<DeviceProfile>>;

/// Goes by the name alone, since a claim may name a device that is absent. Null if no kind has such names.
inline DeviceProfile* profile_of(const Profiles& profiles, const std::string& device_name) {
    for (const auto& profile : profiles) {
        if (device_name.starts_with(profile->names.kind + "-")) return profile.get();
    }
    return nullptr;
}

inline std::string driver_of(const Profiles& profiles, const std::string& device_name) {
    const DeviceProfile* profile = profile_of(profiles, device_name);
    return profile == nullptr ? driver_name : profile->names.driver;
}

}  // namespace kci::driver
