#include "lanes/lane_suite.hpp"

#include "base/error.hpp"
#include "base/shell.hpp"
#include "lanes/isolation.hpp"
#include "request/suite.hpp"

namespace kci {

void fit_to_suite(Lane& lane, const Provider& provider, const Environment& caller) {
    if (lane.suite.empty()) return;
    for (const auto& filter : lane.suite_filters) std::ignore = TestPattern(filter, "suite");
    if (lane.shards > 1) lane.command += R"( --shard "$KCI_SHARD/$KCI_SHARDS")";
    lane.command += " -- " + shell_quote(lane.suite);
    const Environment needed = read_suite(lane.suite).settings(provider.kubernetes);
    lane.settings = with_suite_settings(needed, lane.settings);
    const Strings unmet = unmet_settings(needed, lane_settings(lane, caller).request());
    if (!unmet.empty())
        refuse("the suite {} needs {}. Remove what says otherwise from `settings`.", lane.suite, join(unmet, " and "));
}

}  // namespace kci
