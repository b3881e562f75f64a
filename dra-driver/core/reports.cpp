#include "core/reports.hpp"

#include <ctime>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "core/files.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

using side_channel::HistoryEntry;

bool is_open(const HistoryEntry& entry) { return entry.released_at.empty(); }

/// A claim stays the same holder while its pods come and go.
bool is_same_tenure(const Holder& earlier, const Holder& holder) {
    return earlier.claim_uid == holder.claim_uid && (!holder.claim_uid.empty() || earlier.pods == holder.pods);
}

side_channel::ReportedDevice reported(const Device& device, const Holders& holders) {
    const auto holder = holders.find(device.name);
    return {.name = device.name,
            .pci_address = device.pci_address(),
            .uuid = device.uuid,
            .model = text_at(device.attributes, "/model/string"),
            .index = device.index,
            .numa_node = device.location.numa_node,
            .size_bytes = device.capacity.empty() ? 0 : device.capacity.begin()->second,
            .healthy = device.healthy,
            .holder = holder == holders.end() ? std::nullopt : std::optional(holder->second)};
}

}  // namespace

Reports::Reports(const Paths& paths)
    : paths_(paths),
      report_{.boot_id = trim(read_file_or_empty(paths.boot_id())),
              .instance = random_hex(16),
              .registered = false,
              .lends = true} {
    const std::string file = paths.history_report();
    try {
        if (fs::exists(file)) history_ = side_channel::decode_history(parse_json(read_file(file), file), file);
    } catch (const std::exception& error) {
        log("starting a new history, because {}", error.what());
    }
}

void Reports::update(const Devices& devices, const Holders& holders) {
    const std::lock_guard lock(mutex_);
    extend_history(devices, holders);
    report_.devices.clear();
    for (const Device& device : devices) report_.devices.push_back(reported(device, holders));
    write();
}

void Reports::set_registered(bool registered) {
    const std::lock_guard lock(mutex_);
    report_.registered = registered;
    write();
}

void Reports::write() {
    try {
        // A full history is slow to encode on an emulated CPU.
        if (written_history_ != history_ || !fs::exists(paths_.history_report())) {
            update_file(paths_.history_report(), side_channel::encode(history_).dump() + "\n");
            written_history_ = history_;
        }
        update_file(paths_.devices_report(), side_channel::encode(report_).dump() + "\n");
    } catch (const std::exception& error) {
        log("{}", error.what());
    }
}

Holders Reports::last_known_holders() const {
    const std::lock_guard lock(mutex_);
    Holders holders;
    for (const HistoryEntry& entry : history_) {
        if (is_open(entry)) holders[entry.name] = entry.holder;
    }
    return holders;
}

Checkpoint Reports::reconstruct_checkpoint() const {
    const std::lock_guard lock(mutex_);
    Checkpoint checkpoint;
    for (const HistoryEntry& entry : history_) {
        const Holder& holder = entry.holder;
        if (holder.claim_uid.empty()) continue;
        if (!only_borrows(holder.claim_namespace)) checkpoint.last_holders[entry.name] = holder.claim_uid;
        if (!is_open(entry)) continue;
        const Claim claim = {.claim_namespace = holder.claim_namespace,
                             .name = holder.claim_name,
                             .uid = holder.claim_uid,
                             .pods = holder.pods};
        checkpoint.claims.try_emplace(claim.uid, claim).first->second.devices.push_back({.name = entry.name});
    }
    return checkpoint;
}

void Reports::extend_history(const Devices& devices, const Holders& holders) {
    const std::string now = time_text(std::time(nullptr));
    Holders newcomers = holders;
    for (HistoryEntry& entry : history_) {
        if (!is_open(entry)) continue;
        const auto holder = newcomers.find(entry.name);
        if (holder == newcomers.end() || !is_same_tenure(entry.holder, holder->second)) {
            entry.released_at = now;
            continue;
        }
        for (const std::string& pod : holder->second.pods) {
            if (!includes(entry.holder.pods, pod)) entry.holder.pods.push_back(pod);
        }
        newcomers.erase(holder);
    }
    for (const auto& [name, holder] : newcomers) {
        if (const Device* device = find_device(devices, name))
            history_.push_back({name, device->pci_address(), device->uuid, holder, now});
    }
    // The oldest finished entries go: a long-running holder must stay on record.
    for (auto entry = history_.begin(); history_.size() > history_limit && entry != history_.end();) {
        entry = is_open(*entry) ? std::next(entry) : history_.erase(entry);
    }
}

}  // namespace kci::driver
