#include "kube/claim_follower.hpp"

#include "core/log.hpp"
#include "core/timestamp.hpp"
#include "kube/resource_claim.hpp"

namespace kci::driver {
namespace {

bool is_ours(const Json& status) { return lookup_text(status, "/driver") == driver_name; }

/// This driver's entries, without the times that would make every comparison fail.
Json our_statuses(const Json& object) {
    Json statuses = Json::array();
    for (Json status : lookup(object, "/status/devices")) {
        if (!is_ours(status)) continue;
        for (Json& condition : status["conditions"]) condition.erase("lastTransitionTime");
        statuses.push_back(status);
    }
    return statuses;
}

Json with_statuses(Json object, const Json& ours) {
    Json statuses = Json::array();
    for (const Json& status : lookup(object, "/status/devices")) {
        if (!is_ours(status)) statuses.push_back(status);
    }
    for (Json status : ours) {
        for (Json& condition : status["conditions"]) condition["lastTransitionTime"] = timestamp();
        statuses.push_back(status);
    }
    object["status"]["devices"] = statuses;
    return object;
}

Json ready_condition(const Device* device) {
    const bool ready = device != nullptr && device->healthy;
    return {{"type", "Ready"},
            {"status", ready ? "True" : "False"},
            {"reason", ready ? "Prepared" : "Unhealthy"},
            {"message", ready ? "The device is bound to vfio-pci" : "The device has failed or is gone"}};
}

}  // namespace

ClaimFollower::ClaimFollower(Node& node, Ledger& ledger, Api& api)
    : node_(node),
      ledger_(ledger),
      api_(api),
      mirror_(api, "/apis/" + group_version(node.config.api_version) + "/resourceclaims", "", node.changes),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ClaimFollower::run(const std::stop_token& stop) {
    ChangeSignal::Listener listener(node_.changes);
    Mirror::Objects objects;
    while (!stop.stop_requested()) {
        if (auto update = mirror_.take_update()) objects = std::move(*update);
        std::erase_if(attempts_, [&](const auto& attempt) { return !objects.contains(attempt.first); });
        Clock::duration pause = 1h;
        for (const Claim& claim : ledger_.claims()) {
            try {
                if (objects.contains(claim.uid)) follow(claim, objects.at(claim.uid), stop);
            } catch (const std::exception& error) {
                if (!stop.stop_requested()) log("cannot update claim {}: {}", claim.full_name(), error.what());
                pause = 10s;
            }
        }
        listener.wait(stop, pause);
    }
}

void ClaimFollower::follow(const Claim& claim, const Json& object, const std::stop_token& stop) {
    const auto pods = reserving_pods(object);
    ledger_.set_pods(claim.uid, pods);

    const ApiVersion version = node_.config.api_version;
    if (version < ApiVersion::v1beta1 || pods.empty()) return;
    const Json wanted = wanted_statuses(claim);
    const Json attempt = {{"basedOn", lookup(object, "/metadata/resourceVersion")}, {"statuses", wanted}};
    if (our_statuses(object) == wanted || attempts_[claim.uid] == attempt) return;

    Json updated = with_statuses(object, wanted);
    updated.update({{"apiVersion", group_version(version)}, {"kind", "ResourceClaim"}});
    try {
        api_.request("PUT", claim_path(version, claim.claim_namespace, claim.name) + "/status", updated, stop);
    } catch (const ApiError& error) {
        // After a conflict the watch brings the newer claim, and with it another attempt.
        if (!error.is_stale()) throw;
    }
    attempts_[claim.uid] = attempt;
}

Json ClaimFollower::wanted_statuses(const Claim& claim) const {
    const Devices devices = node_.inventory.devices();
    Json statuses = Json::array();
    for (const auto& claimed : claim.distinct_devices()) {
        const Device* device = find_device(devices, claimed.serial);
        Json status = {{"driver", driver_name}, {"pool", node_.config.node_name}, {"device", claimed.serial}};
        status["conditions"].push_back(ready_condition(device));
        status["data"]["serial"] = claimed.serial;
        if (device != nullptr) status["data"].update({{"pciAddress", device->pci.address}, {"uuid", device->uuid}});
        statuses.push_back(status);
    }
    return statuses;
}

}  // namespace kci::driver
