#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

/// Slices and claims of any driver and any version of resource.k8s.io, read into one shape.
namespace kci {

struct DeviceId {
    std::string driver, pool, name;
    auto operator<=>(const DeviceId&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
};

struct OfferedDevice {
    DeviceId id;
    std::string node;
    Json attributes;  // as in a v1 slice: {"serial": {"string": "nvme-0"}}
    bool tainted = false;
    Json details;  // all that its slice says of it

    /// The first of `names` that the device has, whatever its case or domain.
    [[nodiscard]] std::string attribute(const Strings& names) const;
};

/// Only the newest generation of each pool counts.
std::vector<OfferedDevice> offered_devices(const Json& slices);

std::string driver_of_slice(const Json& slice);
/// Says of each pool whose newest generation has another number of slices than it announces.
Strings incomplete_pools(const Json& slices);
/// That, and what else keeps the scheduler from using a pool but is not refused by the API server.
Strings slice_faults(const Json& slices, const Strings& nodes);

struct AllocatedDevice {
    DeviceId id;
    std::string request;  // empty on 1.30
    std::string share;
};

std::vector<AllocatedDevice> allocated_devices(const Json& claim);

/// namespace/name
std::string qualified_name(const Json& object);

}  // namespace kci
