#include "kube/pod_trouble.hpp"

#include "base/text.hpp"

namespace kci {
namespace {

using Cause = ContainerTrouble::Cause;

Cause cause_of_waiting(const std::string& reason, const std::string& message) {
    if (reason == "ContainerCreating" || reason == "PodInitializing") return Cause::starting;
    if (reason == "CrashLoopBackOff") return Cause::exiting;
    if (reason == "InvalidImageName" || reason == "ErrImageNeverPull") return Cause::no_image;
    if (reason != "ImagePullBackOff") return Cause::other;
    const bool refused = contains(message, ": not found") || contains(message, "manifest unknown") ||
                         contains(message, "pull access denied");
    return refused ? Cause::no_image : Cause::pull_fails;
}

}  // namespace

Json container_statuses(const Json& pod) {
    Json statuses = Json::array();
    for (const char* list : {"/status/initContainerStatuses", "/status/containerStatuses"}) {
        for (const auto& status : dig(pod, list)) statuses.push_back(status);
    }
    return statuses;
}

std::vector<ContainerTrouble> troubles_of(const Json& pod) {
    std::vector<ContainerTrouble> troubles;
    const Json statuses = container_statuses(pod);
    for (std::size_t index = 0; index < statuses.size(); ++index) {
        const Json &status = statuses[index], &ended = dig(status, "/state/terminated");
        const std::string waiting = text_at(status, "/state/waiting/reason"),
                          message = text_at(status, "/state/waiting/message");
        const bool has_done_its_work =
            index < dig(pod, "/status/initContainerStatuses").size() && dig(ended, "/exitCode") == 0;
        if (waiting.empty() && (ended.is_null() || has_done_its_work)) continue;
        troubles.push_back(
            {waiting.empty() ? Cause::exiting : cause_of_waiting(waiting, message), text_at(status, "/name"), waiting,
             message, waiting.empty() ? ended : dig(status, "/lastState/terminated"), status.value("restartCount", 0)});
    }
    return troubles;
}

}  // namespace kci
