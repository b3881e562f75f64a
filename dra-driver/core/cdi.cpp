#include "core/cdi.hpp"

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/kubevirt_metadata.hpp"
#include "core/log.hpp"
#include "nvme/vfio_device.hpp"

namespace kci::driver {
namespace {

namespace fs = std::filesystem;

const std::string cdi_kind = "k8s." + driver_name + "/pci";
const std::string claim_spec_prefix = driver_name + "-claim-";

Json device_node(const std::string& path) {
    constexpr int kubevirt_qemu_user = 107;
    return {{"path", path},
            {"permissions", "rwm"},
            {"fileMode", 0666},
            {"uid", kubevirt_qemu_user},
            {"gid", kubevirt_qemu_user}};
}

Json basic_edits(const Device& device) {
    Json edits;
    edits["deviceNodes"].push_back(device_node("/dev/vfio/vfio"));
    edits["deviceNodes"].push_back(device_node(nvme::group_path(device.pci.iommu_group)));
    edits["env"].push_back(fmt::format("KCI_NVME_{}={}", device.index, device.pci.address));
    return edits;
}

void write_spec(const fs::path& file, const Json& devices) {
    // A spec without devices is invalid.
    if (devices.empty()) {
        fs::remove(file);
        return;
    }
    write_file(file, Json{{"cdiVersion", "0.5.0"}, {"kind", cdi_kind}, {"devices", devices}}.dump(2) + "\n");
}

Devices devices_of_request(const Claim& claim, const std::string& request, const Devices& devices) {
    Devices members;
    for (const auto& claimed : claim.devices) {
        const Device* device = find_device(devices, claimed.serial);
        if (device != nullptr && claimed.request == request) members.push_back(*device);
    }
    return members;
}

/// Writes one request's metadata file, and returns the mounts that show it to KubeVirt.
Json mount_metadata(const Config& config, const Claim& claim, const std::string& request, const Devices& members) {
    const fs::path file = config.paths.metadata() / claim.uid / (request + ".json");
    write_file(file, kubevirt_metadata(config, claim, request, members).dump() + "\n");
    Json mounts;
    for (const std::string& target : kubevirt_metadata_paths(claim, request)) {
        mounts.push_back(
            {{"hostPath", file.string()}, {"containerPath", target}, {"options", Json::array({"ro", "bind"})}});
    }
    return mounts;
}

std::string entry_name(const Claim& claim, const std::string& serial, int number) {
    return claim.uid + "-" + serial + (number == 1 ? "" : fmt::format(".{}", number));
}

std::vector<fs::path> entries(const fs::path& folder) {
    if (!fs::exists(folder)) return {};
    return {fs::directory_iterator(folder), fs::directory_iterator()};
}

}  // namespace

std::string cdi_name(const Claim& claim, const std::string& serial) {
    return cdi_kind + "=" + entry_name(claim, serial, claim.cdi_names);
}

void write_claim_spec(const Config& config, const Claim& claim, const Devices& devices) {
    Json listed = Json::array();
    // A repeated name would void the whole file.
    for (const auto& claimed : claim.distinct_devices()) {
        const Device* device = find_device(devices, claimed.serial);
        if (device == nullptr) continue;
        const Devices members = devices_of_request(claim, claimed.request, devices);
        Json edits = basic_edits(*device);
        edits["env"].push_back(fmt::format("KCI_NVME_{}_WIPE={}", device->index, claimed.wipe));
        edits["env"].push_back(addresses_variable + "=" + joined_addresses(members));
        edits["env"].push_back("DRA_RESOURCE_DRIVER_NAME=" + driver_name);
        if (!claimed.request.empty()) edits["mounts"] = mount_metadata(config, claim, claimed.request, members);
        for (int number = 1; number <= claim.cdi_names; ++number)
            listed.push_back({{"name", entry_name(claim, claimed.serial, number)}, {"containerEdits", edits}});
    }
    write_spec(config.paths.cdi() / (claim_spec_prefix + claim.uid + ".json"), listed);
}

void prune_claim_specs(const Paths& paths, const std::set<std::string>& kept_uids) {
    for (const fs::path& file : entries(paths.cdi())) {
        const std::string stem = file.stem();
        if (stem.starts_with(claim_spec_prefix) && !kept_uids.contains(stem.substr(claim_spec_prefix.size()))) {
            fs::remove(file);
        }
    }
    for (const fs::path& folder : entries(paths.metadata())) {
        if (!kept_uids.contains(folder.filename())) fs::remove_all(folder);
    }
}

std::string device_plugin_cdi_name(const std::string& serial) { return cdi_kind + "=" + serial; }

void write_device_plugin_spec(const Paths& paths, const Devices& devices) {
    Json listed = Json::array();
    for (const Device& device : devices) {
        listed.push_back({{"name", device.serial()}, {"containerEdits", basic_edits(device)}});
    }
    write_spec(paths.cdi() / (driver_name + "-device-plugin.json"), listed);
}

std::string joined_addresses(const Devices& devices) {
    std::string joined;
    for (const Device& device : devices) joined += (joined.empty() ? "" : ",") + device.pci.address;
    return joined;
}

}  // namespace kci::driver
