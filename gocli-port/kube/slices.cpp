#include "kube/slices.hpp"

#include <map>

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
    const auto pool_of = [](const Json& slice) {
        return DeviceId{text_at(slice, "/spec/driver"), text_at(slice, "/spec/pool/name")};
    };
    std::map<DeviceId, Json> newest;
    for (const auto& slice : slices)
        newest[pool_of(slice)] = std::max(newest[pool_of(slice)], dig(slice, "/spec/pool/generation"));

    std::vector<OfferedDevice> devices;
    for (const auto& slice : slices) {
        add_named_resources(slice, devices);
        DeviceId id = pool_of(slice);
        if (dig(slice, "/spec/pool/generation") != newest[id]) continue;
        for (const auto& device : dig(slice, "/spec/devices")) {
            id.name = text_at(device, "/name");
            const Json& details = device.contains("basic") ? device.at("basic") : device;
            devices.push_back(
                {id, text_at(slice, "/spec/nodeName"), dig(details, "/attributes"), !dig(details, "/taints").empty()});
        }
    }
    return devices;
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
