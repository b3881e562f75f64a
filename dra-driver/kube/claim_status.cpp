#include "kube/claim_status.hpp"

#include "base/text.hpp"

namespace kci::driver {
namespace {

bool is_ours(const Config& config, const Json& entry) {
    return includes(config.offering.drivers(), text_at(entry, "/driver"));
}

Json condition(const std::string& type, bool holds, const char* reason, const char* message) {
    return {{"type", type}, {"status", holds ? "True" : "False"}, {"reason", reason}, {"message", message}};
}

Json ready_condition(const Device* device) {
    if (device == nullptr || !device->healthy)
        return condition("Ready", false, "Unhealthy", "The device has failed or is gone");
    return condition("Ready", true, "Prepared",
                     device->parent.empty() ? "The device is bound to vfio-pci" : "The device is set up for the claim");
}

Json attachment_condition(const Device* device, const side_channel::Fault& fault) {
    if (fault.error) return condition(attach_failed_condition, true, "InjectedFault", "injected fault: bind error");
    if (device == nullptr || !device->healthy)
        return condition(attach_failed_condition, true, "Unhealthy", "The device has failed or is gone");
    if (fault.delay_seconds > 0)
        return condition(attached_condition, false, "InjectedFault", "injected fault: bind delay");
    return condition(attached_condition, true, "Attached", "The device is in its node");
}

Strings attaching_devices(const Config& config, const Json& object) {
    Strings names;
    for (const Json& result : dig(object, "/status/allocation/devices/results")) {
        const std::string name = text_at(result, "/device");
        if (is_ours(config, result) && text_at(result, "/pool") == config.node_name &&
            result.contains("bindingConditions") && !includes(names, name))
            names.push_back(name);
    }
    return names;
}

Json status_of(const Config& config, const std::string& name) {
    return {{"driver", config.offering.driver_of(kind_of(name))}, {"pool", config.node_name}, {"device", name}};
}

}  // namespace

Json our_statuses(const Config& config, const Json& object) {
    Json statuses = Json::array();
    for (Json status : dig(object, "/status/devices")) {
        if (!is_ours(config, status)) continue;
        for (Json& entry : status["conditions"]) entry.erase("lastTransitionTime");
        statuses.push_back(status);
    }
    return statuses;
}

Json with_statuses(const Config& config, Json object, const Json& ours) {
    Json statuses = Json::array();
    for (const Json& status : dig(object, "/status/devices")) {
        if (!is_ours(config, status)) statuses.push_back(status);
    }
    for (Json status : ours) {
        for (Json& entry : status["conditions"]) entry["lastTransitionTime"] = time_text(std::time(nullptr));
        statuses.push_back(status);
    }
    object["status"]["devices"] = statuses;
    return object;
}

Json prepared_statuses(const Node& node, const Claim& claim, const Json& object) {
    const Devices devices = node.inventory.devices();
    const Strings attached = attaching_devices(node.config, object);
    Json statuses = Json::array();
    for (const auto& claimed : claim.distinct_devices()) {
        const Device* device = find_device(devices, claimed.name);
        Json& status = statuses.emplace_back(status_of(node.config, claimed.name));
        if (!claimed.share.empty()) status["shareID"] = claimed.share;
        status["conditions"].push_back(ready_condition(node.lab.has(Defect::wrong_status) ? nullptr : device));
        // A further pod of the claim waits for this too.
        if (includes(attached, claimed.name)) status["conditions"].push_back(attachment_condition(device, {}));
        status["data"]["serial"] = claimed.name;
        if (device == nullptr) continue;
        const DeviceProfile& profile = node.profile(*device);
        const Json attributes = profile.as_provided(*device, claimed).attributes;
        for (const std::string name : {"uuid", "pciAddress", "mdevUUID"}) {
            if (attributes.contains(name)) status["data"][name] = attributes.at(name).at("string");
        }
        if (const Json network = profile.network_data(*device, claimed); !network.is_null())
            status["networkData"] = network;
    }
    return statuses;
}

bool awaits_attachment(const Config& config, const Json& object) {
    return !dig(object, "/status/reservedFor").empty() && !attaching_devices(config, object).empty();
}

Json attachment_statuses(const Node& node, const Json& object, const side_channel::Fault& fault) {
    const Devices devices = node.inventory.devices();
    Json statuses = Json::array();
    for (const auto& name : attaching_devices(node.config, object)) {
        Json& status = statuses.emplace_back(status_of(node.config, name));
        status["conditions"].push_back(attachment_condition(find_device(devices, name), fault));
    }
    return statuses;
}

}  // namespace kci::driver
