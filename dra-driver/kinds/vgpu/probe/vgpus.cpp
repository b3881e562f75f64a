#include "probe/probe.hpp"
#include "vfio/vfio_device.hpp"

namespace kci::probe {
namespace {

std::string drive_vgpu(const Location& instance) {
    constexpr std::size_t page_bytes = 4096, step = 1 << 20;
    vfio::VfioDevice device(instance, vfio::VfioDevice::whole_region, page_bytes);
    const std::size_t bytes = device.register_bytes();
    const auto mark = [](std::size_t offset) { return static_cast<std::uint32_t>(~offset); };
    for (std::size_t end = step; end <= bytes; end += step) device.write_register(end - 4, mark(end));
    // Only the device's own memory can show the same in another mapping.
    const vfio::Mapping other = device.map_again();
    for (std::size_t end = step; end <= bytes; end += step) {
        if (*reinterpret_cast<volatile std::uint32_t*>(other.data() + end - 4) != mark(end))
            throw std::runtime_error("its memory does not read back as written");
    }
    return "mapped=" + std::to_string(bytes / step) + "Mi memory=ok";
}

}  // namespace

std::vector<Held> held_vgpus() {
    std::vector<Held> held;
    for (const Location& instance : vfio::discover_mediated())
        held.push_back({"vgpu", instance.address, [=](const Wishes&, std::string&) { return drive_vgpu(instance); }});
    return held;
}

}  // namespace kci::probe
