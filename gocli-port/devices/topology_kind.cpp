#include "devices/topology_kind.hpp"

#include "base/shell.hpp"
#include "contract/side_channel.hpp"

namespace kci {

std::string driver_gap(const NodeAccess& node, const Devices& devices, const std::string& driver) {
    Strings arguments{side_channel::slots_folder};
    // A vendor's DRA driver moves its devices from one kernel driver to another.
    for (const auto& device : devices)
        append(arguments, {device.name(), device.model && !device.model->driver.empty() ? "*" : driver});
    const Strings unbound = split(node.run(script_command(embedded("gocli-port/devices/unbound.sh"), arguments)), '\n');
    if (unbound.empty()) return {};
    return fmt::format("the kernel driver in {} has not taken {}", node.name, join(unbound, ", "));
}

}  // namespace kci
