#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "contract/side_channel.hpp"

/// devices.json and history.json. In both, a device's name is stored as "serial".
namespace kci::side_channel {

/// Who has a device. In device-plugin mode there are only pods.
struct Holder {
    std::string claim_namespace, claim_name, claim_uid;
    std::vector<std::string> pods;  // each as namespace/name

    bool operator==(const Holder&) const = default;
};

struct ReportedDevice {
    std::string name, pci_address, uuid, model;
    int index = 0, numa_node = -1;
    std::uint64_t size_bytes = 0;
    bool healthy = true;
    std::optional<Holder> holder;

    bool operator==(const ReportedDevice&) const = default;
};

struct DevicesReport {
    std::string boot_id;
    std::string instance;    // new at each start of the driver; empty if the driver is too old to tell
    bool registered = true;  // whether the kubelet has registered that instance
    bool lends = false;      // whether the driver knows `only_borrows`
    std::vector<ReportedDevice> devices;

    bool operator==(const DevicesReport&) const = default;
};

struct HistoryEntry {
    std::string name, pci_address, uuid;
    Holder holder;
    std::string prepared_at, released_at;  // RFC 3339; the second is empty while the device is held

    bool operator==(const HistoryEntry&) const = default;
};

/// Oldest first.
using History = std::vector<HistoryEntry>;

inline Json encode(const Holder& holder) {
    return {{"claimNamespace", holder.claim_namespace},
            {"claimName", holder.claim_name},
            {"claimUid", holder.claim_uid},
            {"pods", holder.pods}};
}

inline Json encode(const ReportedDevice& device) {
    return {{"serial", device.name},
            {"pciAddress", device.pci_address},
            {"uuid", device.uuid},
            {"model", device.model},
            {"index", device.index},
            {"numaNode", device.numa_node},
            {"sizeBytes", device.size_bytes},
            {"healthy", device.healthy},
            {"holder", device.holder ? encode(*device.holder) : Json()}};
}

inline Json encode(const HistoryEntry& entry) {
    Json stored = encode(entry.holder);
    stored["serial"] = entry.name;
    stored["pciAddress"] = entry.pci_address;
    stored["uuid"] = entry.uuid;
    stored["preparedAt"] = entry.prepared_at;
    stored["releasedAt"] = entry.released_at.empty() ? Json() : Json(entry.released_at);
    return stored;
}

inline Json encode(const DevicesReport& report) {
    Json stored = {{"version", report_version},       {"bootId", report.boot_id}, {"instance", report.instance},
                   {"registered", report.registered}, {"lends", report.lends},    {"devices", Json::array()}};
    for (const auto& device : report.devices) stored["devices"].push_back(encode(device));
    return stored;
}

inline Json encode(const History& history) {
    Json stored = {{"version", report_version}, {"entries", Json::array()}};
    for (const auto& entry : history) stored["entries"].push_back(encode(entry));
    return stored;
}

namespace detail {

inline Holder decode_holder(const Json& stored) {
    return {stored.at("claimNamespace"), stored.at("claimName"), stored.at("claimUid"), stored.at("pods")};
}

template <typename Decode>
auto decode_report(const Json& stored, const std::string& origin, Decode decode) {
    try {
        if (const int version = stored.at("version"); version > report_version)
            fail("{} was written by a newer driver: it has version {}, not {}", origin, version, report_version);
        return decode();
    } catch (const Json::exception& error) {
        fail("{} is damaged: {}", origin, error.what());
    }
}

}  // namespace detail

/// Both throw an `Error` that names `origin`, and tells a newer file from a damaged one.
inline DevicesReport decode_devices(const Json& stored, const std::string& origin) {
    return detail::decode_report(stored, origin, [&] {
        DevicesReport report{stored.at("bootId"), stored.value("instance", ""), stored.value("registered", true),
                             stored.value("lends", false)};
        for (const Json& device : stored.at("devices")) {
            const Json& holder = dig(device, "/holder");
            report.devices.push_back({device.at("serial"), device.at("pciAddress"), device.at("uuid"),
                                      device.at("model"), device.at("index"), device.at("numaNode"),
                                      device.at("sizeBytes"), device.at("healthy"),
                                      holder.is_null() ? std::nullopt : std::optional(detail::decode_holder(holder))});
        }
        return report;
    });
}

inline History decode_history(const Json& stored, const std::string& origin) {
    return detail::decode_report(stored, origin, [&] {
        History history;
        for (const Json& entry : stored.at("entries")) {
            history.push_back({entry.at("serial"), entry.value("pciAddress", ""), entry.value("uuid", ""),
                               detail::decode_holder(entry), entry.value("preparedAt", ""),
                               scalar_text(entry.at("releasedAt"))});
        }
        return history;
    });
}

}  // namespace kci::side_channel
