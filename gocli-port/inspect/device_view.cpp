#include "inspect/device_view.hpp"

#include <fmt/format.h>

#include "contract/names.hpp"

namespace kci {
namespace {

using Rows = std::map<DeviceId, DeviceRow>;

void add_offered(const Json& slices, Rows& rows) {
    for (const auto& device : offered_devices(slices)) {
        const std::string serial = device.attribute({"serial"});
        rows[device.id] = {device, serial.empty() ? device.id.name : serial,
                           device.attribute({"pciBusID", "pciAddress"}), device.attribute({"uuid"}), "Healthy"};
    }
}

/// The report also has the devices that no slice lists: failed ones, and all of them in device-plugin mode.
void add_reported(const DeviceId& id, const side_channel::ReportedDevice& device, Rows& rows) {
    const std::string& node = id.pool;
    const Json attributes{{"serial", {{"string", device.name}}},
                          {"pciAddress", {{"string", device.pci_address}}},
                          {"uuid", {{"string", device.uuid}}},
                          {"model", {{"string", device.model}}}};
    DeviceRow& row =
        rows.try_emplace(id, DeviceRow{{id, node, attributes}, id.name, device.pci_address, device.uuid}).first->second;
    row.pci_address = device.pci_address;  // a lane's slice shows an alias
    row.health = device.healthy ? "Healthy" : "Unhealthy";
    if (!device.holder) return;
    row.pods = device.holder->pods;
    if (!device.holder->claim_name.empty())
        row.claim = device.holder->claim_namespace + "/" + device.holder->claim_name;
}

/// Another driver may go on offering a failed device, or drop it without a word.
void mark_failed(const std::string& node, const std::string& serial, Rows& rows) {
    const auto known = std::find_if(rows.begin(), rows.end(), [&](const auto& entry) {
        return entry.second.device.node == node && entry.second.serial == serial;
    });
    const DeviceId id = known == rows.end() ? DeviceId{"", node, serial} : known->first;
    rows.try_emplace(id, DeviceRow{.device = {id, node}, .serial = serial}).first->second.health = "Unhealthy";
}

/// Admin access looks at a device without taking it from its holder.
bool only_observes(const Json& claim, const AllocatedDevice& device) {
    const Json& results = dig(claim, "/status/allocation/devices/results");
    return std::any_of(results.begin(), results.end(), [&](const Json& result) {
        return text_at(result, "/request") == device.request && dig(result, "/adminAccess") == true;
    });
}

void add_claim(const Json& claim, Rows& rows) {
    for (const auto& allocated : allocated_devices(claim)) {
        DeviceRow& row = rows.try_emplace(allocated.id, DeviceRow{.device = {allocated.id, allocated.id.pool},
                                                                  .serial = allocated.id.name,
                                                                  .health = "Unknown"})
                             .first->second;
        if (only_observes(claim, allocated)) continue;
        // The API is ahead of the driver, which lists every pod that the claim has had.
        if (row.claim.empty() || row.claim == qualified_name(claim)) row.pods.clear();
        row.claim = qualified_name(claim);
        for (const auto& user : dig(claim, "/status/reservedFor")) {
            const std::string pod = text_at(claim, "/metadata/namespace") + "/" + text_at(user, "/name");
            if (!includes(row.pods, pod)) row.pods.push_back(pod);
        }
    }
}

/// A share of a vGPU has a UUID of its own, which no slice can show.
Json attributes_as_claimed(const Json& claim, const AllocatedDevice& allocated, Json attributes) {
    for (const auto& status : dig(claim, "/status/devices")) {
        const Json& uuid = dig(status, "/data/mdevUUID");
        if (!allocated.share.empty() && text_at(status, "/shareID") == allocated.share && !uuid.is_null())
            attributes["mdevUUID"]["string"] = uuid;
    }
    return attributes;
}

Strings device_shortage(const std::vector<DeviceRow>& rows) {
    if (rows.empty()) return {"No driver offers any device."};
    Strings reasons{"No device is free."};
    std::size_t free = 0;
    for (const auto& row : rows) {
        const auto device = fmt::format("{} on {}", row.serial, row.device.node);
        if (row.health != "Healthy") {
            reasons.push_back(fmt::format("{} is {}.", device, lower(row.health)));
        } else if (row.held()) {
            reasons.push_back(fmt::format("{} is held by {}.", device, row.holder()));
        } else {
            ++free;
        }
    }
    if (free > 0) {
        reasons.front() = fmt::format(
            "{} of {} devices are free, but do not meet its class, selectors, count or node, or else it waits for "
            "something other than a device.",
            free, rows.size());
    }
    return reasons;
}

}  // namespace

std::string claim_name(const Json& pod, const Json& entry) {
    for (const auto& status : dig(pod, "/status/resourceClaimStatuses")) {
        if (status.at("name") == entry.at("name")) return text_at(status, "/resourceClaimName");
    }
    return text_at(entry, entry.contains("source") ? "/source/resourceClaimName" : "/resourceClaimName");
}

bool asks_for_devices(const Json& pod) {
    for (const char* list : {"/spec/initContainers", "/spec/containers"}) {
        for (const auto& container : dig(pod, list)) {
            for (const auto& limit : dig(container, "/resources/limits").items()) {
                if (contains(limit.key(), "/")) return true;
            }
        }
    }
    return !dig(pod, "/spec/resourceClaims").empty();
}

Strings schedulers_word(const Json& pod) {
    for (const auto& condition : dig(pod, "/status/conditions")) {
        if (text_at(condition, "/type") == "PodScheduled" && condition.contains("message"))
            return {"The scheduler says: " + text_at(condition, "/message")};
    }
    return {};
}

std::vector<DeviceRow> device_rows(const DeviceSources& sources) {
    Rows by_id;
    add_offered(sources.slices, by_id);
    for (const auto& [node, devices] : sources.reports) {
        for (const auto& device : devices)
            add_reported({sources.offering.driver_of(kind_of(device.name)), node, device.name}, device, by_id);
    }
    for (const auto& claim : sources.claims) add_claim(claim, by_id);
    for (const auto& [node, serials] : sources.failed) {
        for (const auto& serial : serials) mark_failed(node, serial, by_id);
    }
    std::vector<DeviceRow> rows;
    for (auto& entry : by_id) {
        DeviceRow& row = rows.emplace_back(std::move(entry.second));
        std::erase_if(row.pods, [&](const std::string& pod) { return includes(sources.ended_pods, pod); });
        for (const auto& pod : row.pods) {
            if (const auto vm = sources.vms.find(pod); vm != sources.vms.end() && !includes(row.vms, vm->second))
                row.vms.push_back(vm->second);
        }
    }
    return rows;
}

Json pod_device_status(const Json& pod, const DeviceSources& sources, const std::vector<DeviceRow>& rows) {
    Json statuses = Json::array();
    for (const auto& entry : dig(pod, "/spec/resourceClaims")) {
        const std::string name = claim_name(pod, entry);
        for (const auto& claim : sources.claims) {
            if (qualified_name(claim) != text_at(pod, "/metadata/namespace") + "/" + name) continue;
            for (const auto& allocated : allocated_devices(claim)) {
                const auto row = std::find_if(rows.begin(), rows.end(), [&](const DeviceRow& candidate) {
                    return candidate.device.id == allocated.id;
                });
                statuses.push_back(
                    {{"name", entry.at("name")},
                     {"deviceResourceClaimStatus",
                      {{"name", allocated.id.name},
                       {"resourceClaimName", name},
                       {"deviceAttributes", attributes_as_claimed(claim, allocated, row->device.attributes)}}}});
            }
        }
    }
    return {{"hostDeviceStatuses", statuses}};
}

std::string why_pending(const Json& pod, const std::vector<DeviceRow>& rows) {
    if (text_at(pod, "/status/phase") != "Pending") return {};
    if (const std::string node = text_at(pod, "/spec/nodeName"); !node.empty()) {
        return fmt::format(
            "It is placed on {} and has not started. `kci kubectl describe pod` shows the kubelet's events.", node);
    }
    Strings reasons = asks_for_devices(pod) ? device_shortage(rows) : Strings{"It asks for no device."};
    append(reasons, schedulers_word(pod));
    return join(reasons, "\n");
}

}  // namespace kci
