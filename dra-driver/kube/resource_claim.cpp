#include "kube/resource_claim.hpp"

#include <algorithm>
#include <stdexcept>

#include "contract/names.hpp"
#include "core/parameters.hpp"

namespace kci::driver {
namespace {

/// Containers name "disk" even when the scheduler picked the alternative "disk/large".
std::string parent_request(const std::string& request) { return request.substr(0, request.find('/')); }

bool covers(const Json& config, const std::string& request) {
    const Json requests = dig(config, "/requests");
    return requests.empty() || std::any_of(requests.begin(), requests.end(), [&](const Json& name) {
               return name == request || name == parent_request(request);
           });
}

ClaimedDevice read_result(const Json& result, const Json& configs, const Profiles& profiles) {
    const std::string request = text_at(result, "/request");
    ClaimedDevice device = {.name = text_at(result, "/device"),
                            .request = parent_request(request),
                            .admin_access = dig(result, "/adminAccess") == true,
                            .share = text_at(result, "/shareID"),
                            .consumed = dig(result, "/consumedCapacity")};
    // Later parameters win, so the claim's go last.
    for (const char* source : {"FromClass", "FromClaim"}) {
        for (const Json& config : configs) {
            if (text_at(config, "/source") == source &&
                text_at(config, "/opaque/driver") == text_at(result, "/driver") && covers(config, request)) {
                apply_parameters(profiles, dig(config, "/opaque/parameters"), device);
            }
        }
    }
    return device;
}

}  // namespace

Claim read_claim(const Json& object, const std::string& node_name, const Profiles& profiles) {
    Claim claim = {.claim_namespace = text_at(object, "/metadata/namespace"),
                   .name = text_at(object, "/metadata/name"),
                   .uid = text_at(object, "/metadata/uid"),
                   .pod_claim_name = text_at(object, "/metadata/annotations/resource.kubernetes.io~1pod-claim-name"),
                   .pods = reserving_pods(object)};
    const Json allocation = dig(object, "/status/allocation");
    if (allocation.is_null()) throw std::runtime_error("claim " + claim.full_name() + " is not allocated");

    for (const Json& result : dig(allocation, "/devices/results")) {
        if (text_at(result, "/driver") != driver_of(profiles, text_at(result, "/device"))) continue;
        // Names repeat from node to node.
        if (const std::string pool = text_at(result, "/pool"); pool != node_name) {
            throw std::runtime_error("claim " + claim.full_name() + " has a device on " + pool + ", not " + node_name);
        }
        claim.devices.push_back(read_result(result, dig(allocation, "/devices/config"), profiles));
    }
    return claim;
}

bool is_wanted_on(const Json& object, const Config& config) {
    for (const Json& result : dig(object, "/status/allocation/devices/results")) {
        if (includes(config.offering.drivers(), text_at(result, "/driver")) &&
            text_at(result, "/pool") != config.node_name)
            return false;
    }
    return !dig(object, "/status/reservedFor").empty();
}

std::vector<std::string> reserving_pods(const Json& object) {
    std::vector<std::string> pods;
    for (const Json& consumer : dig(object, "/status/reservedFor")) {
        if (text_at(consumer, "/resource") != "pods") continue;
        pods.push_back(text_at(object, "/metadata/namespace") + "/" + text_at(consumer, "/name"));
    }
    return pods;
}

}  // namespace kci::driver
