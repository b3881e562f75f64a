#include "devices/topology_kind.hpp"

#include "base/shell.hpp"
#include "contract/side_channel.hpp"

namespace kci {

std::string driver_gap(const NodeAccess& node, const Devices& devices, const std::string& driver) {
    Strings arguments{side_channel::slots_folder, driver};
    for (const auto& device : devices) arguments.push_back(device.name());
    const Strings unbound = split(node.run(script_command(embedded("gocli-port/devices/unbound.sh"), arguments)), '\n');
    if (unbound.empty()) return {};
    return fmt::format("the driver {} of {} has not taken {}", driver, node.name, join(unbound, ", "));
}

}  // namespace kci
