#include "core/inventory.hpp"

#include <algorithm>
#include <future>

#include "base/text.hpp"
#include "core/files.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

constexpr int identities_version = 1;

std::string key_of(const Location& location) { return fmt::format("{}#{}", location.address, location.plug_id); }

void log_differences(const Devices& before, const Devices& after) {
    for (const Device& device : before) {
        if (find_device(after, device.name) == nullptr) log("{} is gone", device.name);
    }
    for (const Device& device : after) {
        const Device* earlier = find_device(before, device.name);
        if (earlier != nullptr && *earlier == device) continue;
        log("{} is at {}, in IOMMU group {}, {}", device.name, device.location.address, device.location.iommu_group,
            device.healthy ? "healthy" : "unhealthy");
    }
}

}  // namespace

Inventory::Inventory(const Config& config, const Profiles& profiles, const Lab& lab)
    : config_(config), profiles_(profiles), lab_(lab), boot_id_(trim(read_file_or_empty(config.paths.boot_id()))) {
    load_identities();
}

bool Inventory::rescan() {
    Scan scan{.traits = lab_.traits()};
    for (const auto& profile : profiles_) scan_kind(*profile, scan);
    for (const std::string& complaint : scan.complaints) {
        if (!complaints_.contains(complaint)) log("{}", complaint);
    }
    complaints_ = std::move(scan.complaints);
    if (std::exchange(identities_, scan.identities) != scan.identities) save_identities();

    const std::lock_guard lock(mutex_);
    log_differences(devices_, scan.devices);
    devices_ = std::move(scan.devices);
    return scan.complete;
}

Devices Inventory::devices() const {
    const std::lock_guard lock(mutex_);
    return devices_;
}

void Inventory::scan_kind(DeviceProfile& profile, Scan& scan) const {
    // In parallel, because most of the time is the kernel waiting out a reset on open and on close.
    std::vector<std::pair<Location, std::future<Json>>> answers;
    for (const Location& location : profile.discover()) {
        const bool known = identities_.contains(key_of(location));
        answers.emplace_back(location,
                             std::async(known ? std::launch::deferred : std::launch::async, [&, location, known] {
                                 return known ? identities_.at(key_of(location)) : profile.identify(location);
                             }));
    }
    const auto first = std::ssize(scan.devices);
    for (auto& [location, answer] : answers) {
        try {
            const Json identity = answer.get();
            admit(profile, location, identity, scan);
            scan.identities[key_of(location)] = identity;
        } catch (const std::exception& error) {
            scan.complaints.insert(fmt::format("cannot identify {} yet: {}", key_of(location), error.what()));
            scan.complete = false;
        }
    }
    std::ranges::stable_sort(scan.devices.begin() + first, scan.devices.end(), {}, &Device::index);
}

void Inventory::admit(const DeviceProfile& profile, const Location& location, const Json& identity, Scan& scan) const
    try {
    Device device = profile.describe(location, identity, config_);
    if (profile_of(profiles_, device.name) != &profile) fail("its name {} does not start with its kind", device.name);
    if (const Device* namesake = find_device(scan.devices, device.name))
        fail("the device at {} is already called {}", namesake->location.address, device.name);
    device.kind = profile.names.kind;
    device.uuid = device_uuid(config_.node_name, device.name);
    device.location = location;
    device.healthy = !lab_.has_failed(device.name) && (device.parent.empty() || !lab_.has_failed(device.parent));
    if (!device.healthy) device.broken_since = lab_.broken_since(device.name);
    device.driver = profile.names.driver;
    if (device.plugin_id.empty()) device.plugin_id = device.name;
    if (const Json& traits = dig(scan.traits, "/" + whole_of(device.name)); !traits.is_null()) {
        device.attributes.update(traits.at("attributes"));
        for (const auto& [name, amount] : dig(traits, "/capacity").items()) device.capacity[name] = amount;
    }
    device.attributes["kind"]["string"] = device.kind;
    device.attributes["uuid"]["string"] = device.uuid;
    device.attributes["index"]["int"] = device.index;
    device.attributes["driverVersion"]["version"] = driver_version;
    scan.devices.push_back(std::move(device));
} catch (const Error& error) {
    scan.complaints.insert(fmt::format("ignoring {}: {}", key_of(location), error.what()));
}

void Inventory::load_identities() {
    if (!fs::exists(config_.paths.identities())) return;
    try {
        const Json stored = Json::parse(read_file(config_.paths.identities()));
        if (stored.at("version") == identities_version && stored.at("bootId") == boot_id_)
            stored.at("identities").get_to(identities_);
    } catch (const std::exception& error) {
        log("ignoring {}: {}", config_.paths.identities().string(), error.what());
    }
}

void Inventory::save_identities() const {
    const Json stored = {{"version", identities_version}, {"bootId", boot_id_}, {"identities", identities_}};
    try {
        update_file(config_.paths.identities(), pretty(stored));
    } catch (const std::exception& error) {
        log("{}", error.what());
    }
}

}  // namespace kci::driver
