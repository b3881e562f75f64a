#include "core/reports.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/log.hpp"
#include "core/timestamp.hpp"

namespace kci::driver {
namespace {

constexpr int report_version = 1;

Json encode(const Holder& holder) {
    return {{"claimNamespace", holder.claim_namespace},
            {"claimName", holder.claim_name},
            {"claimUid", holder.claim_uid},
            {"pods", holder.pods}};
}

Holder holder_of(const Json& entry) {
    return {entry.at("claimNamespace"), entry.at("claimName"), entry.at("claimUid"), entry.at("pods")};
}

bool is_open(const Json& entry) { return entry.at("releasedAt").is_null(); }

/// A claim stays the same holder while its pods come and go.
bool is_same_tenure(const Json& entry, const Holder& holder) {
    return entry.at("claimUid") == holder.claim_uid && (!holder.claim_uid.empty() || entry.at("pods") == holder.pods);
}

Json describe(const Devices& devices, const Holders& holders) {
    Json listed = Json::array();
    for (const Device& device : devices) {
        const auto holder = holders.find(device.serial());
        listed.push_back({{"serial", device.serial()},
                          {"pciAddress", device.pci.address},
                          {"uuid", device.uuid},
                          {"model", device.identity.model},
                          {"index", device.index},
                          {"numaNode", device.pci.numa_node},
                          {"sizeBytes", device.identity.size_bytes},
                          {"healthy", device.healthy},
                          {"holder", holder == holders.end() ? Json() : encode(holder->second)}});
    }
    return listed;
}

Json parse_history(const std::string& text) {
    const Json stored = Json::parse(text);
    if (stored.at("version") != report_version) throw std::runtime_error("unknown version");
    Json entries = Json::array();
    for (const Json& entry : stored.at("entries")) {
        // Throws now, rather than in the middle of a prepare, if a field is missing.
        holder_of(entry);
        if (!entry.at("serial").is_string() || !entry.contains("releasedAt")) throw std::runtime_error("bad entry");
        entries.push_back(entry);
    }
    return entries;
}

}  // namespace

Reports::Reports(const Paths& paths) : folder_(paths.reports()), boot_id_(read_line(paths.boot_id())) {
    const auto file = folder_ / "history.json";
    try {
        if (const auto text = read_file(file)) history_ = parse_history(*text);
    } catch (const std::exception& error) {
        log("starting a new history, because {} is damaged: {}", file.string(), error.what());
    }
}

void Reports::update(const Devices& devices, const Holders& holders) {
    const std::lock_guard lock(mutex_);
    extend_history(devices, holders);
    try {
        // Not through a Json object, which would copy the whole history at every change.
        write_file(folder_ / "history.json",
                   fmt::format("{{\"entries\":{},\"version\":{}}}\n", history_.dump(), report_version));
        const Json report = {
            {"version", report_version}, {"bootId", boot_id_}, {"devices", describe(devices, holders)}};
        write_file(folder_ / "devices.json", report.dump() + "\n");
    } catch (const std::exception& error) {
        log("{}", error.what());
    }
}

Holders Reports::last_known_holders() const {
    const std::lock_guard lock(mutex_);
    Holders holders;
    for (const Json& entry : history_) {
        if (is_open(entry)) holders[entry.at("serial")] = holder_of(entry);
    }
    return holders;
}

Checkpoint Reports::reconstruct_checkpoint() const {
    const std::lock_guard lock(mutex_);
    Checkpoint checkpoint;
    for (const Json& entry : history_) {
        const Holder holder = holder_of(entry);
        if (holder.claim_uid.empty()) continue;
        checkpoint.last_holders[entry.at("serial")] = holder.claim_uid;
        if (!is_open(entry)) continue;
        const Claim claim = {.claim_namespace = holder.claim_namespace,
                             .name = holder.claim_name,
                             .uid = holder.claim_uid,
                             .pods = holder.pods};
        checkpoint.claims.try_emplace(claim.uid, claim).first->second.devices.push_back({.serial = entry.at("serial")});
    }
    return checkpoint;
}

void Reports::extend_history(const Devices& devices, const Holders& holders) {
    Holders newcomers = holders;
    for (Json& entry : history_) {
        if (!is_open(entry)) continue;
        const auto holder = newcomers.find(entry.at("serial"));
        if (holder == newcomers.end() || !is_same_tenure(entry, holder->second)) {
            entry["releasedAt"] = timestamp();
            continue;
        }
        Json& pods = entry["pods"];
        for (const std::string& pod : holder->second.pods) {
            if (std::find(pods.begin(), pods.end(), pod) == pods.end()) pods.push_back(pod);
        }
        newcomers.erase(holder);
    }
    for (const auto& [serial, holder] : newcomers) {
        const Device* device = find_device(devices, serial);
        if (device == nullptr) continue;
        Json entry = encode(holder);
        entry.update({{"serial", serial},
                      {"pciAddress", device->pci.address},
                      {"uuid", device->uuid},
                      {"preparedAt", timestamp()},
                      {"releasedAt", nullptr}});
        history_.push_back(entry);
    }
    // The oldest finished entries go: a long-running holder must stay on record.
    for (auto entry = history_.begin(); history_.size() > history_limit && entry != history_.end();) {
        entry = is_open(*entry) ? std::next(entry) : history_.erase(entry);
    }
}

}  // namespace kci::driver
