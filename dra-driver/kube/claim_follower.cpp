#include "kube/claim_follower.hpp"

#include "core/log.hpp"
#include "kube/claim_status.hpp"
#include "kube/resource_claim.hpp"

namespace kci::driver {

ClaimFollower::ClaimFollower(Node& node, Ledger& ledger, Api& api)
    : node_(node),
      ledger_(ledger),
      api_(api),
      mirror_(api, "/apis/" + group_version(node.config.api_version) + "/resourceclaims", "", node.changes),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ClaimFollower::run(const std::stop_token& stop) {
    ChangeSignal::Listener listener(node_.changes);
    constexpr auto reclaim_interval = 20s;  // each rescan wakes this thread
    auto reclaimed = Clock::now();
    Mirror::Objects objects;
    while (!stop.stop_requested()) {
        if (auto update = mirror_.take_update()) objects = std::move(*update);
        std::erase_if(attempts_, [&](const auto& attempt) { return !objects.contains(attempt.first); });
        std::erase_if(unwanted_since_, [&](const auto& entry) { return !ledger_.find(entry.first); });
        Clock::duration pause = attach(objects, stop);
        for (const Claim& claim : ledger_.claims()) {
            try {
                if (objects.contains(claim.uid) && is_wanted_on(objects.at(claim.uid), node_.config)) {
                    unwanted_since_.erase(claim.uid);
                    follow(claim, objects.at(claim.uid), stop);
                } else {
                    pause = std::min(pause, collect(claim, stop));
                }
            } catch (const std::exception& error) {
                if (!stop.stop_requested()) log("cannot update claim {}: {}", claim.full_name(), error.what());
                pause = std::min<Clock::duration>(pause, 10s);
            }
        }
        if (node_.lab.has(Defect::forgets_offline)) {
            pause = std::min<Clock::duration>(pause, 5s);
            try {
                api_.get("/version", stop);
            } catch (const ApiError&) {
                for (const Claim& claim : ledger_.claims()) ledger_.unprepare(claim.uid);
            }
        }
        if (Clock::now() > reclaimed + reclaim_interval) {
            ledger_.reclaim();
            reclaimed = Clock::now();
        }
        listener.wait(stop, pause);
    }
}

void ClaimFollower::follow(const Claim& claim, const Json& object, const std::stop_token& stop) {
    const auto pods = reserving_pods(object);
    ledger_.set_pods(claim.uid, pods);

    if (node_.config.api_version >= DraVersion::v1beta1 && !pods.empty())
        set_statuses(object, prepared_statuses(node_, claim, object), stop);
}

Clock::duration ClaimFollower::attach(const Mirror::Objects& objects, const std::stop_token& stop) {
    Clock::duration pause = 1h;
    std::map<std::string, Clock::time_point> awaited;
    for (const auto& [uid, object] : objects) {
        if (!awaits_attachment(node_.config, object) || ledger_.find(uid)) continue;
        const auto since = awaited[uid] = awaited_since_.try_emplace(uid, Clock::now()).first->second;
        side_channel::Fault fault = node_.lab.fault("bind");
        fault.delay_seconds -= std::chrono::duration<double>(Clock::now() - since).count();
        if (fault.delay_seconds > 0) pause = 1s;
        try {
            set_statuses(object, attachment_statuses(node_, object, fault), stop);
        } catch (const std::exception& error) {
            if (!stop.stop_requested()) log("cannot confirm the devices of claim {}: {}", uid, error.what());
            pause = std::min<Clock::duration>(pause, 10s);
        }
    }
    awaited_since_ = std::move(awaited);
    return pause;
}

void ClaimFollower::set_statuses(const Json& object, const Json& wanted, const std::stop_token& stop) {
    const DraVersion version = node_.config.api_version;
    const std::string uid = text_at(object, "/metadata/uid");
    const Json attempt = {{"basedOn", dig(object, "/metadata/resourceVersion")}, {"statuses", wanted}};
    if (our_statuses(node_.config, object) == wanted || attempts_[uid] == attempt) return;

    Json updated = with_statuses(node_.config, object, wanted);
    updated.update({{"apiVersion", group_version(version)}, {"kind", "ResourceClaim"}});
    try {
        api_.request(
            "PUT",
            claim_path(version, text_at(object, "/metadata/namespace"), text_at(object, "/metadata/name")) + "/status",
            updated, stop);
    } catch (const ApiError& error) {
        // After a conflict the watch brings the newer claim, and with it another attempt.
        if (!error.is_stale()) throw;
    }
    attempts_[uid] = attempt;
}

Clock::duration ClaimFollower::collect(const Claim& claim, const std::stop_token& stop) {
    // The containers of a force-deleted pod outlive its claim, and their kubelet still unprepares it afterwards.
    const Config& config = node_.config;
    Clock::time_point& since = unwanted_since_.try_emplace(claim.uid, Clock::now()).first->second;
    if (const auto remaining = since + config.abandoned_after - Clock::now(); remaining > 0s) return remaining;

    // The watch may be behind, so only the server's own answer counts. On 1.30 the driver may list, but not get.
    const Json listed = api_.get(fmt::format("/apis/{}/namespaces/{}/resourceclaims?fieldSelector=metadata.name={}",
                                             group_version(config.api_version), claim.claim_namespace, claim.name),
                                 stop);
    const Json& objects = dig(listed, "/items");
    const bool wanted = std::any_of(objects.begin(), objects.end(), [&](const Json& object) {
        return text_at(object, "/metadata/uid") == claim.uid && is_wanted_on(object, config);
    });
    // A fault that keeps the kubelet from unpreparing is meant to keep the device held.
    if (!wanted && node_.lab.fault("unprepare") == side_channel::Fault{}) ledger_.release_abandoned(claim, since);
    since = Clock::now();
    return config.abandoned_after;
}

}  // namespace kci::driver
