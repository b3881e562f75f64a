#pragma once
// What the kinds share whose devices have no serial, and are known by the slot that kci has put them in.

#include <algorithm>

#include "base/files.hpp"
#include "core/profile.hpp"
#include "vfio/offer.hpp"

namespace kci::driver {

class SlottedProfile : public DeviceProfile {
  public:
    SlottedProfile(const Config& config, const std::string& kind, std::string parameters, std::string variable)
        : DeviceProfile({kind, std::move(parameters), std::move(variable), config.offering.resource_of(kind),
                         config.offering.driver_of(kind)}),
          paths_(config.paths),
          offering_(config.offering) {}

    Json identify(const Location&) final { return Json::object(); }
    bool in_use(const Device& device) override { return vfio::group_in_use(device.location.iommu_group); }
    void scrub(const Device&) override {}

    Json container_edits(const Device& device, const ClaimedDevice*) const override {
        Json edits = vfio::container_edits(device.location);
        edits["env"].push_back(promise(device));
        return edits;
    }

  protected:
    /// The devices of this kind that are in their slots.
    std::vector<Location> plugged() const {
        std::vector<Location> found;
        for (const fs::path& file : vfio::entries(paths_.slots())) {
            const std::string slot = vfio::first_word(file), name = file.filename();
            if (kind_of(name) != names.kind || slot.empty()) continue;
            const std::string bus = vfio::first_word(paths_.root / "sys/bus/pci/slots" / slot / "address");
            if (auto location = vfio::locate(function(bus + ".0"))) found.emplace_back(*location).name = name;
        }
        std::ranges::sort(found, {}, &Location::name);
        return found;
    }

    fs::path function(const std::string& address) const { return paths_.root / "sys/bus/pci/devices" / address; }

    /// Its index is that of the whole device.
    static Device named_device(const Location& location, const Config& config, const std::string& model) {
        const std::string whole = whole_of(location.name);
        Device device{.name = location.name,
                      .parent = whole == location.name ? "" : whole,
                      .index = std::stoi(whole.substr(whole.find('-') + 1))};
        device.attributes = vfio::pci_attributes(location, config.kubevirt_legacy);
        device.attributes["model"]["string"] = model;
        if (!device.parent.empty()) device.attributes["parent"]["string"] = device.parent;
        return device;
    }

    /// The variable from which device-probe learns the device's name, and that it must be there.
    static std::string promise(const Device& device) {
        std::string key = device.location.address;
        std::ranges::replace_if(
            key, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
        return fmt::format("KCI_DEVICE_{}={} {}", key, device.name, device.location.address);
    }

    const Paths paths_;
    const Offering offering_;
};

}  // namespace kci::driver
