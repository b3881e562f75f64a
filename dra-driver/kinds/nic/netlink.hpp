#pragma once

#include <string>

namespace kci::driver {

/// Has the card's driver give a function this MAC address and VLAN. VLAN 0 is none.
void configure_function(const std::string& card_interface, int function, const std::string& mac, int vlan);

}  // namespace kci::driver
