#pragma once

#include "kind_headers.hpp"  // made by the build: it includes every kinds/*/profile.hpp

namespace kci::driver {

/// Those that `config` asks for, of every kind that the driver serves. They stand one on each line, in the order in
/// which their devices are listed.
inline Profiles profiles_for(const Config& config) {
    Profiles profiles{
        std::make_shared<NvmeProfile>(),
        std::make_shared<GpuProfile>(config),
        std::make_shared<NicProfile>(config),
        std::make_shared<VgpuProfile>(config),
    };
    std::erase_if(profiles, [&](const auto& profile) { return !includes(config.offering.kinds, profile->names.kind); });
    if (profiles.size() != config.offering.kinds.size())
        fail<std::invalid_argument>("--kinds={} has an unknown kind", join(config.offering.kinds, ","));
    return profiles;
}

}  // namespace kci::driver
