#include "kinds/nvme/profile.hpp"

#include <charconv>

#include "kinds/nvme/controller.hpp"
#include "vfio/offer.hpp"

namespace kci::driver {

std::vector<Location> NvmeProfile::discover() { return vfio::discover(nvme::qemu_controller); }

Json NvmeProfile::identify(const Location& location) {
    const nvme::Identity identity = nvme::Controller(location).identity();
    return {{"serial", identity.serial}, {"model", identity.model}, {"sizeBytes", identity.size_bytes}};
}

Device NvmeProfile::describe(const Location& location, const Json& identity, const Config& config) const {
    const std::string serial = identity.at("serial");
    int index = -1;
    std::from_chars(serial.data() + (serial.find('-') + 1), serial.data() + serial.size(), index);
    if (index < 0 || serial != device_name(names.kind, index)) fail("its serial '{}' is not nvme-<index>", serial);

    Device device{.name = serial, .index = index};
    device.attributes = vfio::pci_attributes(location, config.kubevirt_legacy);
    device.attributes["serial"]["string"] = serial;
    device.attributes["model"]["string"] = identity.at("model").get<std::string>();
    device.capacity["size"] = identity.at("sizeBytes");
    return device;
}

bool NvmeProfile::in_use(const Device& device) { return vfio::group_in_use(device.location.iommu_group); }

void NvmeProfile::scrub(const Device& device) {
    nvme::Controller controller(device.location);
    // Another disk may have taken the slot since the last scan.
    if (controller.identity().serial != device.name) fail("{} has been unplugged", device.name);
    controller.erase();
}

void NvmeProfile::set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const {
    set_wipe(field, value, claimed);
}

Json NvmeProfile::container_edits(const Device& device, const ClaimedDevice* claimed) const {
    Json edits = vfio::container_edits(device.location);
    edits["env"].push_back(fmt::format("KCI_NVME_{}={}", device.index, device.location.address));
    if (claimed != nullptr) edits["env"].push_back(fmt::format("KCI_NVME_{}_WIPE={}", device.index, claimed->wipe));
    return edits;
}

}  // namespace kci::driver
