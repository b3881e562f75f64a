#include "devices/slots.hpp"

#include "contract/side_channel.hpp"

namespace kci {

void write_slots(const Guest& guest, const Devices& devices, const PciLayout& layout) {
    std::string keep, writes;
    for (const auto& device : devices) {
        keep += " ! -name " + device.name();
        // Not truncated first, or the driver could read an empty file and withdraw a device that a pod holds.
        writes += fmt::format(" && echo {:4} {} 1<>{}", layout.at(device.port_name()).number, device.functions,
                              device.name());
    }
    guest.run(fmt::format("mkdir -p {0} && cd {0} && find . -type f{1} -delete{2}", side_channel::slots_folder, keep,
                          writes));
}

void power_slots_off(const Guest& guest, const Devices& devices, const PciLayout& layout) {
    std::string command;
    for (const auto& device : devices)
        command += fmt::format("echo 0 >/sys/bus/pci/slots/{}/power & ", layout.at(device.port_name()).number);
    guest.run(command + "wait");
}

std::string driver_gap(const Guest& guest, const Devices& devices, const std::string& driver) {
    Strings arguments{side_channel::slots_folder, driver};
    for (const auto& device : devices) arguments.push_back(device.name());
    const Strings unbound =
        split(guest.run(script_command(embedded("gocli-port/devices/unbound.sh"), arguments)), '\n');
    if (unbound.empty()) return {};
    return fmt::format("the driver {} of {} has not taken {}", driver, guest.vm.name(), join(unbound, ", "));
}

std::string user_of(const Guest& guest, const Device& device, const PciLayout& layout) {
    const std::string slot = std::to_string(layout.at(device.port_name()).number);
    return trim(guest.run(script_command(embedded("gocli-port/devices/user.sh"), {slot})));
}

}  // namespace kci
