#include "core/device.hpp"

#include <fmt/format.h>

#include <array>

#include "base/digest.hpp"

namespace kci::driver {

const Device* find_device(const Devices& devices, const std::string& name) {
    for (const Device& device : devices) {
        if (device.name == name) return &device;
    }
    return nullptr;
}

Devices healthy_only(Devices devices) {
    std::erase_if(devices, [](const Device& device) { return !device.healthy; });
    return devices;
}

Devices of_kind(Devices devices, const std::string& kind) {
    std::erase_if(devices, [&](const Device& device) { return device.kind != kind; });
    return devices;
}

std::string device_uuid(const std::string& node_name, const std::string& name) {
    // A name-based UUID of version 8, the form that RFC 9562 gives for SHA-256.
    const std::string hex = sha256(node_name + "/" + name);
    return fmt::format("{}-{}-8{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), hex.substr(17, 3),
                       hex.substr(20, 12));
}

bool is_device_uuid(const std::string& uuid) { return uuid.size() == 36 && uuid[14] == '8' && uuid[19] == '8'; }

std::string quantity(std::uint64_t amount) {
    constexpr std::array binary = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    constexpr std::array decimal = {"", "k", "M", "G", "T", "P", "E"};
    const bool is_binary = amount % 1024 == 0;
    const std::uint64_t base = is_binary ? 1024 : 1000;
    std::size_t power = 0;
    for (; amount != 0 && amount % base == 0; amount /= base) ++power;
    return std::to_string(amount) + (is_binary ? binary : decimal).at(power);
}

}  // namespace kci::driver
