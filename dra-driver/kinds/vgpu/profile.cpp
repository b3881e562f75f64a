#include "kinds/vgpu/profile.hpp"

#include <set>

#include "core/files.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

const std::string shared_type = "shared";

/// A share has the type whose size the scheduler has granted it.
std::string type_to_create(const Device& device, const ClaimedDevice& claimed) {
    for (const auto& type : vgpu_types) {
        if (text_at(device.attributes, "/type/string") == type.name) return type.name;
        if (!claimed.share.empty() && text_at(claimed.consumed, "/memory") == quantity(type.bytes)) return type.name;
    }
    fail("no type of {} has the share's size, {}", device.name, claimed.consumed.dump());
}

}  // namespace

std::vector<Location> VgpuProfile::discover() {
    std::vector<Location> rooms;
    for (const Location& parent : plugged()) {
        // One with a model's types is left to other programs.
        if (std::error_code unseen; !fs::exists(function(parent.address) / "mdev_supported_types/mbochs-small", unseen))
            continue;
        for (const std::string& name : vgpu_names(parent.name, offering_)) rooms.emplace_back(parent).name = name;
    }
    return rooms;
}

Device VgpuProfile::describe(const Location& location, const Json&, const Config& config) const {
    Device device = named_device(location, config, "mbochs");
    const std::string type_name = split(location.name, '-').at(2);
    device.attributes["type"]["string"] = type_name;
    for (const auto& type : vgpu_types) {
        if (type_name == shared_type) device.share_sizes.push_back(type.bytes);
        if (type_name == type.name) device.capacity["memory"] = type.bytes;
    }
    if (type_name == shared_type) {
        device.capacity["memory"] = vgpu_shared_bytes;
    } else {
        device.parent_capacity["memory"] = vgpu_typed_bytes;
        device.attributes["mdevUUID"]["string"] = uuid_of({device.name});
    }
    return device;
}

bool VgpuProfile::in_use(const Device& device) { return is_open(uuid_of({device.name})); }

void VgpuProfile::set_parameter(const std::string& field, const Json&, ClaimedDevice&) const {
    fail<std::invalid_argument>("unknown field '{}'; a vGPU has none, and a selector chooses its type", field);
}

void VgpuProfile::provide(const Device& device, const ClaimedDevice& claimed) {
    const std::string uuid = uuid_of(claimed);
    if (fs::exists(instance(uuid))) return;
    const fs::path type =
        function(device.location.address) / "mdev_supported_types" / ("mbochs-" + type_to_create(device, claimed));
    if (vfio::first_word(type / "available_instances") == "0")
        fail("{} has no room for {}, because other vGPUs use its memory", device.parent, device.name);
    write_attribute(type / "create", uuid);
    log("created {} as {}", device.name, uuid);
}

void VgpuProfile::reclaim(const Devices& devices, const std::vector<ClaimedDevice>& held) {
    std::set<std::string> wanted, parents;
    for (const auto& claimed : held) wanted.insert(uuid_of(claimed));
    for (const Device& device : devices) parents.insert(device.location.address);
    for (const fs::path& link : vfio::entries(instance(""))) {
        const std::string uuid = link.filename();
        // One that a user has made in the node stays. Removing an open one would block until it is closed.
        if (!is_device_uuid(uuid) || wanted.contains(uuid) || is_open(uuid)) continue;
        if (!parents.contains(fs::read_symlink(link).parent_path().filename())) continue;
        write_attribute(link / "remove", "1");
        log("removed the vGPU {}", uuid);
    }
}

Device VgpuProfile::as_provided(Device device, const ClaimedDevice& claimed) const {
    device.location.address = uuid_of(claimed);
    device.location.iommu_group =
        vfio::locate(instance(device.location.address)).value_or(Location{.iommu_group = -1}).iommu_group;
    device.attributes["mdevUUID"]["string"] = device.location.address;
    return device;
}

std::string VgpuProfile::uuid_of(const ClaimedDevice& claimed) const { return device_uuid(node_name_, claimed.id()); }

bool VgpuProfile::is_open(const std::string& uuid) const {
    const auto found = vfio::locate(instance(uuid));
    return found && vfio::group_in_use(found->iommu_group);
}

}  // namespace kci::driver
