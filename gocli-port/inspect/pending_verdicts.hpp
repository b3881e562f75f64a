#pragma once

#include "base/names.hpp"
#include "inspect/device_view.hpp"
#include "inspect/judgement.hpp"

/// Why a pod's claims are not met, worked out from objects alone.
namespace kci {

/// From `other_class` to `fits`, each is a step nearer to a device that the request can have.
enum class Cause {
    missing_claim,
    unknown_class,
    too_few,
    constraint,
    prepare,
    unhealthy,
    other_class,
    selector,
    selector_error,
    unknown,
    other_node,
    taint,
    held,
    fits
};
constexpr auto names_of(Cause) {
    return std::array{"missing-claim", "unknown-class",  "too-few", "constraint", "prepare", "unhealthy", "other-class",
                      "selector",      "selector-error", "unknown", "other-node", "taint",   "held",      "fits"};
}

struct DeviceVerdict {
    const DeviceRow* row;
    Cause cause;
    std::string message;  // completes "nvme-0 on node01 ..."
};

/// About one request, or without one about a whole claim or the pod.
struct Verdict {
    std::string claim, request;
    Cause cause;
    std::string message;
    std::vector<DeviceVerdict> devices;
};

struct PendingFacts {
    Json pod, claims, templates, classes, nodes, taint_rules, events;
    std::vector<DeviceRow> rows;
};

/// What must be evaluated for `pending_verdicts`.
Strings selectors_to_judge(const PendingFacts& facts);
/// They point into `facts`.
std::vector<Verdict> pending_verdicts(const PendingFacts& facts, const Judgements& judgements);

}  // namespace kci
