#include "kube/slices.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace kci {
namespace {

void add_named_resources(const Json& slice, std::vector<OfferedDevice>& devices) {
    const std::string node = text_at(slice, "/nodeName");
    for (const auto& instance : dig(slice, "/namedResources/instances")) {
        Json attributes = Json::object();
        for (Json attribute : dig(instance, "/attributes")) {
            const std::string name = attribute.at("name");
            attribute.erase("name");
            attributes[name] = attribute;
        }
        devices.push_back({{text_at(slice, "/driverName"), node, text_at(instance, "/name")}, node, attributes});
    }
}

/// The slices of each pool's newest generation.
std::map<DeviceId, std::vector<const Json*>> current_pools(const Json& slices) {
    std::map<DeviceId, std::vector<const Json*>> pools;
    for (const auto& slice : slices) {
        if (!slice.contains("spec")) continue;
        auto& members = pools[{text_at(slice, "/spec/driver"), text_at(slice, "/spec/pool/name")}];
        const Json& generation = dig(slice, "/spec/pool/generation");
        if (!members.empty() && generation < dig(*members.front(), "/spec/pool/generation")) continue;
        if (!members.empty() && generation != dig(*members.front(), "/spec/pool/generation")) members.clear();
        members.push_back(&slice);
    }
    return pools;
}

}  // namespace

std::string OfferedDevice::attribute(const Strings& names) const {
    for (const auto& name : names) {
        for (const auto& item : attributes.items()) {
            if (lower(item.key().substr(item.key().find('/') + 1)) == lower(name) && !item.value().empty())
                return scalar_text(item.value().front());
        }
    }
    return {};
}

std::vector<OfferedDevice> offered_devices(const Json& slices) {
    std::vector<OfferedDevice> devices;
    for (const auto& slice : slices) add_named_resources(slice, devices);
    for (const auto& [pool, members] : current_pools(slices)) {
        for (const Json* slice : members) {
            for (const auto& device : dig(*slice, "/spec/devices")) {
                Json details = device.contains("basic") ? device.at("basic") : device;
                if (slice->at("spec").contains("nodeSelector"))
                    details["nodeSelector"] = dig(*slice, "/spec/nodeSelector");
                const std::string node =
                    details.contains("nodeName") ? text_at(details, "/nodeName") : text_at(*slice, "/spec/nodeName");
                devices.push_back({{pool.driver, pool.pool, text_at(device, "/name")},
                                   node,
                                   dig(details, "/attributes"),
                                   !dig(details, "/taints").empty(),
                                   details});
            }
        }
    }
    return devices;
}

std::string driver_of_slice(const Json& slice) {
    return text_at(slice, slice.contains("driverName") ? "/driverName" : "/spec/driver");
}

Strings incomplete_pools(const Json& slices) {
    Strings faults;
    for (const auto& [pool, members] : current_pools(slices)) {
        const auto differs = [count = members.size()](const Json* slice) {
            return dig(*slice, "/spec/pool/resourceSliceCount") != count;
        };
        if (const auto odd = std::find_if(members.begin(), members.end(), differs); odd != members.end()) {
            faults.push_back(fmt::format("the pool {} of {} announces {} slices and has {}", pool.pool, pool.driver,
                                         text_at(**odd, "/spec/pool/resourceSliceCount"), members.size()));
        }
    }
    return faults;
}

Strings slice_faults(const Json& slices, const Strings& nodes) {
    Strings faults = incomplete_pools(slices);
    std::set<DeviceId> seen;
    for (const auto& device : offered_devices(slices)) {
        if (!seen.insert(device.id).second)
            faults.push_back(
                fmt::format("the pool {} of {} lists {} twice", device.id.pool, device.id.driver, device.id.name));
    }
    for (const auto& slice : slices) {
        if (const std::string node = text_at(slice, "/spec/nodeName"); !node.empty() && !includes(nodes, node))
            faults.push_back(
                fmt::format("the slice {} is for {}, which is no node", text_at(slice, "/metadata/name"), node));
    }
    return faults;
}

std::vector<AllocatedDevice> allocated_devices(const Json& claim) {
    std::vector<AllocatedDevice> devices;
    for (const auto& result : dig(claim, "/status/allocation/devices/results")) {
        devices.push_back({{text_at(result, "/driver"), text_at(result, "/pool"), text_at(result, "/device")},
                           text_at(result, "/request"),
                           text_at(result, "/shareID")});
    }
    for (const auto& handle : dig(claim, "/status/allocation/resourceHandles")) {
        const std::string driver =
            handle.contains("driverName") ? text_at(handle, "/driverName") : text_at(claim, "/status/driverName");
        for (const auto& result : dig(handle, "/structuredData/results")) {
            devices.push_back(
                {{driver, text_at(handle, "/structuredData/nodeName"), text_at(result, "/namedResources/name")}});
        }
    }
    return devices;
}

std::string qualified_name(const Json& object) {
    return text_at(object, "/metadata/namespace") + "/" + text_at(object, "/metadata/name");
}

}  // namespace kci
