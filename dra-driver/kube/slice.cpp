#include "kube/slice.hpp"

#include "kube/api.hpp"
#include "kube/claim_status.hpp"

namespace kci::driver {
namespace {

/// The API's limit for a slice in which a device has a taint or uses counters.
constexpr std::size_t devices_per_slice = 64;

Json amounts_of(const std::map<std::string, std::uint64_t>& amounts) {
    Json listed;
    for (const auto& [name, amount] : amounts) listed[name]["value"] = quantity(amount);
    return listed;
}

bool uses_counters(const Config& config, const Device& device) {
    return config.offering.has(DraFeature::partitions) && !device.parent_capacity.empty();
}

bool is_tainted(const Config& config, const Device& device) {
    return config.offering.has(DraFeature::taints) && !device.broken_since.empty();
}

void add_features(const Config& config, const Device& device, Json& details) {
    if (uses_counters(config, device))
        details["consumesCounters"].push_back(
            {{"counterSet", device.parent}, {"counters", amounts_of(device.capacity)}});
    if (is_tainted(config, device)) {
        details["taints"].push_back(
            {{"key", driver_name + "/unhealthy"}, {"effect", "NoExecute"}, {"timeAdded", device.broken_since}});
    }
    if (config.offering.has(DraFeature::binding) && device.attaches) {
        details.update({{"bindsToNode", true},
                        {"bindingConditions", Strings{attached_condition}},
                        {"bindingFailureConditions", Strings{attach_failed_condition}}});
    }
    if (device.share_sizes.empty()) return;
    details["allowMultipleAllocations"] = true;
    Json& policy = details["capacity"].front()["requestPolicy"];
    policy["default"] = quantity(device.share_sizes.front());
    for (const auto size : device.share_sizes) policy["validValues"].push_back(quantity(size));
}

Json slice_device(const Config& config, const Device& device) {
    Json entry = {{"name", device.name}};
    Json& details = config.api_version == DraVersion::v1 ? entry : entry["basic"];
    details["attributes"] = device.attributes;
    if (!device.aliases.is_null()) details["attributes"].update(device.aliases);
    for (const auto& [name, amount] : device.capacity) {
        Json& capacity = details["capacity"][name];
        (config.api_version == DraVersion::v1alpha3 ? capacity : capacity["value"]) = quantity(amount);
    }
    add_features(config, device, details);
    return entry;
}

/// What each slice lists. Up to 1.34 counters stand in the slice of their devices, and from 1.35 in another.
std::vector<Json> contents_of(const Config& config, const std::string& driver, const Devices& devices) {
    std::vector<Json> slices{Json::object()};
    std::map<std::string, Json> by_parent;
    for (const Device& device : devices) {
        if (device.driver != driver || (!device.healthy && !is_tainted(config, device))) continue;
        if (!device.share_sizes.empty()) {
            // The scheduler of 1.34 compares a request's capacity with that of the slice's first device.
            Json& listed = by_parent[device.parent].emplace("devices", Json::array()).first.value();
            listed.insert(listed.begin(), slice_device(config, device));
            continue;
        }
        if (uses_counters(config, device)) {
            Json& slice = by_parent[device.parent];
            slice["sharedCounters"][0] = {{"name", device.parent}, {"counters", amounts_of(device.parent_capacity)}};
            slice["devices"].push_back(slice_device(config, device));
            continue;
        }
        if (dig(slices.back(), "/devices").size() == devices_per_slice) slices.emplace_back();
        slices.back()["devices"].push_back(slice_device(config, device));
    }
    for (auto& [parent, slice] : by_parent) {
        if (config.offering.has(DraFeature::counter_slices) && slice.contains("sharedCounters")) {
            slices.push_back({{"sharedCounters", slice.at("sharedCounters")}});
            slice.erase("sharedCounters");
        }
        slices.push_back(slice);
    }
    return slices;
}

}  // namespace

std::map<std::string, Json> pool_specs(const Config& config, const std::string& driver, const Devices& devices,
                                       std::int64_t generation) {
    const std::vector<Json> contents = contents_of(config, driver, devices);
    std::map<std::string, Json> specs;
    for (Json spec : contents) {
        spec.update({{"driver", driver}, {"nodeName", config.node_name}});
        spec["pool"] = {
            {"name", config.node_name}, {"generation", generation}, {"resourceSliceCount", contents.size()}};
        const std::string number = specs.empty() ? "" : fmt::format("-{}", specs.size());
        specs[fmt::format("{}-{}{}", config.node_name, driver, number)] = spec;
    }
    return specs;
}

Json new_slice(const Config& config, const std::string& name, const Json& spec, const std::string& node_uid) {
    Json slice = {{"apiVersion", group_version(config.api_version)}, {"kind", "ResourceSlice"}, {"spec", spec}};
    slice["metadata"]["name"] = name;
    slice["metadata"]["ownerReferences"].push_back(
        {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", config.node_name}, {"uid", node_uid}, {"controller", true}});
    return slice;
}

}  // namespace kci::driver
