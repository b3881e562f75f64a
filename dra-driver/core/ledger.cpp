#include "core/ledger.hpp"

#include <stdexcept>

#include "core/cdi.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

/// UIDs and request names become file names.
void check_name(const std::string& name) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
        throw std::runtime_error("'" + name + "' is not a valid UID or request name");
    }
}

[[noreturn]] void refuse_device(const Node& node, const std::string& name, const std::string& reason) {
    fail("device {} on {} {}", name, node.config.node_name, reason);
}

}  // namespace

Ledger::Attempt::Attempt(Ledger& ledger, std::string uid, std::function<bool()> given_up)
    : ledger_(ledger), uid_(std::move(uid)), given_up_(std::move(given_up)) {
    const std::lock_guard lock(ledger_.mutex_);
    ledger_.attempts_.insert(this);
}

Ledger::Attempt::~Attempt() {
    const std::lock_guard lock(ledger_.mutex_);
    ledger_.attempts_.erase(this);
    if (ledger_.state_.claims.contains(uid_)) ledger_.last_attempts_[uid_] = Clock::now();
    ledger_.attempt_ended_.notify_all();
}

void Ledger::Attempt::require_wanted() const {
    if (overtaken_) fail("the claim was unprepared in the meantime");
    if (given_up_()) fail("the kubelet stopped waiting");
}

Ledger::Ledger(Node& node) : node_(node) {
    const auto stored = load_checkpoint(node_.config.paths.checkpoint());
    state_ = stored ? *stored : node_.reports.reconstruct_checkpoint();
    if (node_.lab.has(Defect::forgets_claims)) state_.claims.clear();
    if (node_.lab.has(Defect::crashes_after_reboot) && !state_.claims.empty() &&
        list_directory(node_.config.paths.cdi()).empty())
        fail("injected defect: a prepared claim has no CDI file");
    save_checkpoint(node_.config.paths.checkpoint(), state_);
    follow_inventory();
}

Claim Ledger::prepare(Attempt& attempt, Claim claim, bool renamed) {
    if (claim.uid.empty()) throw std::runtime_error("the claim has no UID");
    check_name(claim.uid);
    for (const auto& claimed : claim.devices) {
        check_name(claimed.request);
        check_name(claimed.share);
    }

    const Devices newcomers = reserve(attempt, claim);
    for (const Device& device : newcomers) {
        if (node_.profile(device).in_use(device)) refuse_device(node_, device.name, "is still open in another process");
    }
    for (const Device& device : newcomers) hand_over(device, claim);
    return record(attempt, std::move(claim), renamed);
}

Devices Ledger::reserve(Attempt& attempt, const Claim& claim) {
    const auto is_in_the_way = [&](const Attempt* other) {
        return std::ranges::any_of(claim.devices,
                                   [&](const auto& claimed) { return other->reserved_.contains(claimed.name); });
    };
    std::unique_lock lock(mutex_);
    for (attempt.require_wanted(); std::ranges::any_of(attempts_, is_in_the_way); attempt.require_wanted())
        attempt_ended_.wait_for(lock, 1s);

    const Devices devices = node_.inventory.devices();
    const Holders held = holders();
    Devices newcomers;
    for (const auto& claimed : claim.devices) {
        check_available(claim, claimed, devices);
        if (!claimed.is_exclusive() || !attempt.reserved_.insert(claimed.name).second) continue;
        if (!held.contains(claimed.name)) newcomers.push_back(*find_device(devices, claimed.name));
    }
    return newcomers;
}

void Ledger::hand_over(const Device& device, const Claim& claim) {
    if (!must_wipe(claim, device.name)) return;
    node_.profile(device).scrub(device);
    log("wiped {} for claim {}", device.name, claim.full_name());
    // Noted at once, or a wipe that outlasts the kubelet's patience would start again at every retry.
    // It is saved with the next commit: after a crash before that, the retry wipes again.
    const std::lock_guard lock(mutex_);
    state_.last_holders[device.name] = claim.uid;
}

Claim Ledger::record(const Attempt& attempt, Claim claim, bool renamed) {
    const std::lock_guard lock(mutex_);
    attempt.require_wanted();
    if (const auto earlier = state_.claims.find(claim.uid); earlier != state_.claims.end())
        claim.cdi_names = earlier->second.cdi_names + (renamed ? 1 : 0);

    const Devices devices = node_.inventory.devices();
    Checkpoint next = state_;
    for (const auto& claimed : claim.devices) {
        // It may have failed or left during a wipe.
        check_available(claim, claimed, devices);
        if (claimed.is_exclusive() && !only_borrows(claim.claim_namespace)) next.last_holders[claimed.name] = claim.uid;
    }
    next.claims[claim.uid] = claim;
    reclaim_unheld(devices);
    try {
        for (const auto& claimed : claim.devices) provide(claimed, devices);
        write_claim_spec(node_, claim, devices);
        commit(std::move(next));
    } catch (const std::exception&) {
        reclaim_unheld(devices);
        throw;
    }
    for (const auto& claimed : claim.devices) log("prepared {} for claim {}", claimed.name, claim.full_name());
    return claim;
}

void Ledger::unprepare(const std::string& uid) {
    const std::lock_guard lock(mutex_);
    if (node_.lab.has(Defect::keeps_devices)) return;
    if (node_.lab.has(Defect::unprepares_own_only) && state_.claims.contains(uid) && !last_attempts_.contains(uid))
        fail("injected defect: another process has prepared the claim");
    for (Attempt* attempt : attempts_) attempt->overtaken_ |= attempt->uid_ == uid;
    release(uid);
}

void Ledger::release_abandoned(const Claim& claim, Clock::time_point unwanted_since) {
    const Devices devices = node_.inventory.devices();
    for (const auto& claimed : claim.devices) {
        const Device* device = find_device(devices, claimed.name);
        if (!claimed.admin_access && device != nullptr && node_.profile(*device).in_use(*device)) return;
    }
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(attempts_, claim.uid, &Attempt::uid_) > 0) return;
    if (last_attempts_.contains(claim.uid) && last_attempts_.at(claim.uid) >= unwanted_since) return;
    log("no pod wants claim {} any more, but the kubelet has not unprepared it", claim.full_name());
    release(claim.uid);
}

void Ledger::release(const std::string& uid) {
    Checkpoint next = state_;
    const auto released = next.claims.extract(uid);
    commit(std::move(next));
    reclaim_unheld(node_.inventory.devices());
    last_attempts_.erase(uid);
    if (released) log("unprepared claim {}", released.mapped().full_name());
}

void Ledger::set_pods(const std::string& uid, const std::vector<std::string>& pods) {
    const std::lock_guard lock(mutex_);
    const auto claim = state_.claims.find(uid);
    // A force-deleted pod leaves its claim at once, yet it is still the one that has the device.
    if (claim == state_.claims.end() || pods.empty() || claim->second.pods == pods) return;
    Checkpoint next = state_;
    next.claims[uid].pods = pods;
    commit(std::move(next));
}

void Ledger::refresh() {
    const std::lock_guard lock(mutex_);
    follow_inventory();
}

void Ledger::reclaim() {
    const std::lock_guard lock(mutex_);
    reclaim_unheld(node_.inventory.devices());
}

void Ledger::provide(const ClaimedDevice& claimed, const Devices& devices) {
    const Device* device = find_device(devices, claimed.name);
    if (device != nullptr && !claimed.admin_access) node_.profile(*device).provide(*device, claimed);
}

void Ledger::reclaim_unheld(const Devices& devices) {
    std::vector<ClaimedDevice> held;
    for (const auto& entry : state_.claims)
        std::ranges::copy_if(entry.second.devices, std::back_inserter(held), std::not_fn(&ClaimedDevice::admin_access));
    for (const auto& profile : node_.profiles) {
        try {
            profile->reclaim(of_kind(devices, profile->names.kind), held);
        } catch (const std::exception& error) {
            log("cannot reclaim a device yet: {}", error.what());
        }
    }
}

void Ledger::follow_inventory() {
    const Devices devices = node_.inventory.devices();
    reclaim_unheld(devices);
    for (const auto& [uid, claim] : state_.claims) {
        try {
            for (const auto& claimed : claim.devices) provide(claimed, devices);
        } catch (const std::exception& error) {
            log("cannot provide claim {} again: {}", claim.full_name(), error.what());
        }
    }
    write_derived_files();
}

std::optional<Claim> Ledger::find(const std::string& uid) const {
    const std::lock_guard lock(mutex_);
    const auto claim = state_.claims.find(uid);
    return claim == state_.claims.end() ? std::nullopt : std::optional(claim->second);
}

std::vector<Claim> Ledger::claims() const {
    const std::lock_guard lock(mutex_);
    std::vector<Claim> claims;
    for (const auto& entry : state_.claims) claims.push_back(entry.second);
    return claims;
}

void Ledger::check_available(const Claim& claim, const ClaimedDevice& claimed, const Devices& devices) const {
    const auto refuse = [&](const std::string& reason) { refuse_device(node_, claimed.name, reason); };
    const Device* device = find_device(devices, claimed.name);
    if (device == nullptr) refuse("is not present");
    if (claimed.admin_access) return;

    const Holders current = holders();
    const auto earlier = state_.claims.find(claim.uid);
    if (!claimed.share.empty() && earlier != state_.claims.end()) return;
    if (const auto found = current.find(claimed.name); found != current.end()) {
        const Holder& holder = found->second;
        if (holder.claim_uid == claim.uid) return;
        refuse(fmt::format("is still prepared for claim {}/{} (UID {})", holder.claim_namespace, holder.claim_name,
                           holder.claim_uid));
    }
    if (!device->healthy) refuse("is unhealthy");
}

bool Ledger::must_wipe(const Claim& claim, const std::string& device) const {
    const std::lock_guard lock(mutex_);
    const auto last = state_.last_holders.find(device);
    if (last == state_.last_holders.end() || last->second == claim.uid || only_borrows(claim.claim_namespace))
        return false;
    return std::ranges::any_of(claim.devices, [&](const ClaimedDevice& claimed) {
        return claimed.name == device && claimed.wipe && !claimed.admin_access;
    });
}

Holders Ledger::holders() const {
    Holders holders;
    for (const auto& [uid, claim] : state_.claims) {
        for (const auto& claimed : claim.devices) {
            if (claimed.is_exclusive()) holders[claimed.name] = {claim.claim_namespace, claim.name, uid, claim.pods};
        }
    }
    return holders;
}

void Ledger::commit(Checkpoint next) {
    save_checkpoint(node_.config.paths.checkpoint(), next);
    state_ = std::move(next);
    write_derived_files();
    node_.changes.notify();
}

void Ledger::write_derived_files() {
    const Devices devices = node_.inventory.devices();
    std::set<std::string> uids;
    for (const auto& [uid, claim] : state_.claims) {
        write_claim_spec(node_, claim, devices);
        uids.insert(uid);
    }
    if (!node_.lab.has(Defect::leaves_cdi_files)) prune_claim_specs(node_.config.paths, uids);
    node_.reports.update(devices, holders());
}

}  // namespace kci::driver
