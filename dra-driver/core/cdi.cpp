#include "core/cdi.hpp"

#include "base/json.hpp"
#include "core/files.hpp"
#include "core/kubevirt_metadata.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

const std::string cdi_kind = "k8s." + driver_name + "/pci";
const std::string claim_spec_prefix = driver_name + "-claim-";

void write_spec(const fs::path& file, const Json& devices) {
    // A spec without devices is invalid.
    if (devices.empty()) {
        fs::remove(file);
        return;
    }
    update_file(file, Json{{"cdiVersion", "0.5.0"}, {"kind", cdi_kind}, {"devices", devices}}.dump(2) + "\n");
}

Devices devices_of_request(const Node& node, const Claim& claim, const std::string& request, const Devices& devices) {
    Devices members;
    for (const auto& claimed : claim.devices) {
        const Device* device = find_device(devices, claimed.name);
        if (device != nullptr && claimed.request == request)
            members.push_back(node.profile(*device).as_provided(*device, claimed));
    }
    return members;
}

/// Writes one request's metadata file, and returns the mounts that show it to KubeVirt.
Json mount_metadata(const Config& config, const Claim& claim, const std::string& request, const Devices& members) {
    const fs::path file = config.paths.metadata() / claim.uid / (request + ".json");
    update_file(file, kubevirt_metadata(config, claim, request, members).dump() + "\n");
    Json mounts;
    for (const std::string& target : kubevirt_metadata_paths(claim, request, members.front().driver)) {
        mounts.push_back(
            {{"hostPath", file.string()}, {"containerPath", target}, {"options", Json::array({"ro", "bind"})}});
    }
    return mounts;
}

std::string entry_name(const Claim& claim, const std::string& name, int number) {
    return claim.uid + "-" + name + (number == 1 ? "" : fmt::format(".{}", number));
}

}  // namespace

std::string cdi_name(const Claim& claim, const std::string& name) {
    return cdi_kind + "=" + entry_name(claim, name, claim.cdi_names);
}

void write_claim_spec(const Node& node, const Claim& claim, const Devices& devices) {
    const Config& config = node.config;
    Json listed = Json::array();
    // A repeated name would void the whole file.
    for (const auto& claimed : claim.distinct_devices()) {
        const Device* device = find_device(devices, claimed.name);
        if (device == nullptr || (claim.pods.size() > 1 && node.lab.has(Defect::single_use_claims))) continue;
        const Devices members = devices_of_request(node, claim, claimed.request, devices);
        const DeviceProfile& profile = node.profile(*device);
        Json edits = profile.container_edits(profile.as_provided(*device, claimed), &claimed);
        edits["env"].push_back(profile.names.addresses_variable + "=" +
                               joined_addresses(of_kind(members, device->kind)));
        edits["env"].push_back("DRA_RESOURCE_DRIVER_NAME=" + device->driver);
        if (node.lab.has(Defect::leaks_addresses)) edits["env"].push_back("ALL_DEVICES=" + joined_addresses(devices));
        if (!claimed.request.empty())
            edits["mounts"] = mount_metadata(config, claim, claimed.request,
                                             node.lab.has(Defect::wrong_metadata) ? devices : members);
        for (int number = 1; number <= claim.cdi_names; ++number)
            listed.push_back({{"name", entry_name(claim, claimed.id(), number)}, {"containerEdits", edits}});
    }
    write_spec(config.paths.cdi() / (claim_spec_prefix + claim.uid + ".json"), listed);
}

void prune_claim_specs(const Paths& paths, const std::set<std::string>& kept_uids) {
    for (const fs::path& file : list_directory(paths.cdi())) {
        const std::string stem = file.stem();
        if (stem.starts_with(claim_spec_prefix) && !kept_uids.contains(stem.substr(claim_spec_prefix.size()))) {
            fs::remove(file);
        }
    }
    for (const fs::path& folder : list_directory(paths.metadata())) {
        if (!kept_uids.contains(folder.filename())) fs::remove_all(folder);
    }
}

std::string device_plugin_cdi_name(const std::string& name) { return cdi_kind + "=" + name; }

void write_device_plugin_spec(const Node& node) {
    Json listed = Json::array();
    for (const Device& device : node.inventory.devices()) {
        DeviceProfile& profile = node.profile(device);
        try {
            profile.provide_unclaimed(device);
        } catch (const std::exception& error) {
            log("cannot provide {}: {}", device.name, error.what());
        }
        const Json edits = profile.container_edits(profile.as_provided(device, {device.name}), nullptr);
        listed.push_back({{"name", device.name}, {"containerEdits", edits}});
    }
    write_spec(node.config.paths.cdi() / (driver_name + "-device-plugin.json"), listed);
}

std::string joined_addresses(const Devices& devices) {
    std::string joined;
    for (const Device& device : devices) joined += (joined.empty() ? "" : ",") + device.location.address;
    return joined;
}

}  // namespace kci::driver
