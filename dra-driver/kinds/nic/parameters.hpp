#pragma once
// The fields of a NicConfig.

#include "core/claim.hpp"

namespace kci::driver {

/// Throws std::invalid_argument.
void check_nic_parameter(const std::string& field, const Json& value);

struct NicParameters {
    explicit NicParameters(const ClaimedDevice& claimed);

    bool as_interface;
    std::string name;
    /// Empty where the claim does not say.
    std::string mac, address;
    int vlan;
};

}  // namespace kci::driver
