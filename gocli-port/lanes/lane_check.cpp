#include "lanes/lane_check.hpp"

#include "base/error.hpp"
#include "devices/kinds.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_environment.hpp"
#include "lanes/lane_run.hpp"
#include "request/doctor.hpp"
#include "request/forecast.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {

void LaneChecker::require_syntax(const std::string& key, const std::string& script) {
    if (script.empty() || !scripts_.insert(script).second || !find_program("bash")) return;
    // The script may turn that option on before it uses it.
    const Outcome outcome = run({.argv = {"bash", "-n", "-O", "extglob"}, .input = script});
    if (outcome.status != 0) refuse("`{}` is not a valid script. Correct it:\n{}", key, indent(outcome.err));
}

void LaneChecker::warn_once(const Lane& lane, const std::string& text) {
    if (warnings_.insert(text).second) warn(fmt::format("lane {}: {}", lane.name, text));
}

Request LaneChecker::check(const Lane& lane) {
    Request request = make_request(lane_settings(lane, caller_), folders_, known_);
    std::optional<ImageFacts> facts;
    breakage_of([&] { facts = request.images.cached_facts(); });
    if (facts) check_plan_against(request.plan, *facts);
    if (((lane.shards > 1 && lane.only_shard == 0) || lane.retries > 0 || lane.repeat > 1) &&
        !request.plan.addons.empty() && !(request.settings.on("KUBEVIRTCI_WARM") && can_be_saved(request.plan.guest)))
        refuse(
            "shards, retries and repeats reset the cluster, which brings add-ons back only from a saved start. Set "
            "KUBEVIRTCI_WARM=true, and use neither --gpu nor --qemu-args.");
    require_syntax("setup", lane.setup);
    require_syntax("teardown", lane.teardown);
    require_syntax("command", lane.command);
    lane_environment(lane, caller_, runners_variables(lane, {}, {}));
    for (const auto& obstacle : forecast_of_driver(request).obstacles) warn_once(lane, obstacle.text);
    for (const auto& found : check_abilities(request)) {
        if (found.verdict == Check::Verdict::ok) continue;
        if (lane.optional || found.verdict == Check::Verdict::warning) {
            warn_once(lane, found.detail);
        } else {
            lanes_by_obstacle_[found.detail].push_back(lane.name);
        }
    }
    return request;
}

void LaneChecker::require_able_host() const {
    Strings problems;
    for (const auto& [obstacle, names] : lanes_by_obstacle_)
        problems.push_back(fmt::format("this host cannot run {}: {}", printable(join(names, ", ")), obstacle));
    if (!problems.empty()) throw Error(join(problems, "\n"));
}

}  // namespace kci
