#include "kinds/gpu/profile.hpp"

#include "kinds/gpu/edu.hpp"

namespace kci::driver {

std::vector<Location> GpuProfile::discover() {
    std::vector<Location> gpus = plugged();
    std::erase_if(gpus,
                  [&](const Location& gpu) { return !vfio::is_under_vfio(function(gpu.address), gpu::qemu_edu); });
    return gpus;
}

Device GpuProfile::describe(const Location& location, const Json&, const Config& config) const {
    Device device = named_device(location, config, "QEMU edu");
    device.attributes["vendorID"]["string"] = "1234";
    device.attributes["deviceID"]["string"] = "11e8";
    device.attaches = true;
    if (offering_.has(DeviceLane::fake_vfio)) {
        // KubeVirt's tests select on these very values.
        device.aliases["vendorID"]["string"] = "e1a5";
        device.aliases["deviceID"]["string"] = "d0c5";
        device.aliases["resource.kubernetes.io/pcieRoot"]["string"] = "pcifaca:00";
        device.aliases["resource.kubernetes.io/pciBusID"]["string"] = fmt::format("faca:00:{:02x}.0", device.index);
    }
    return device;
}

void GpuProfile::scrub(const Device& device) { gpu::Edu(device.location).write_memory({}); }

void GpuProfile::set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const {
    set_wipe(field, value, claimed);
}

}  // namespace kci::driver
