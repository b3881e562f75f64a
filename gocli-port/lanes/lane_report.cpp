#include "lanes/lane_report.hpp"

#include "documents/junit.hpp"

namespace kci {
namespace {

JunitSuite suite_of(const LaneResult& lane) {
    using enum JunitCase::Result;
    JunitSuite suite{lane.name, lane.seconds()};
    bool tested = false;
    for (const auto& stage : lane.stages) {
        if (stage.name.starts_with("logs") || stage.name.starts_with("push")) continue;
        tested = tested || stage.name.starts_with("test");
        const bool of_test = stage.name.starts_with("test") && lane.verdict != "interrupted";
        const auto result = stage.problem.empty() ? passed : stage.made_good ? flaky : of_test ? failed : error;
        suite.cases.push_back({stage.name, stage.seconds, result, stage.name + " " + stage.problem, stage.output});
    }
    const std::string reason = lane.verdict == "setup-failed" ? "the setup failed" : "there was no cluster to test";
    if (!tested) suite.cases.push_back({"test", 0, skipped, reason});
    for (int shard = 1; tested && lane.shards > 1 && shard <= lane.shards; ++shard) {
        const std::string name = fmt::format("test-{}", shard);
        if (std::none_of(lane.stages.begin(), lane.stages.end(),
                         [&](const auto& stage) { return (stage.name + "-").starts_with(name + "-"); }))
            suite.cases.push_back({name, 0, skipped, reason});
    }
    return suite;
}

}  // namespace

std::string lanes_junit(const std::vector<LaneResult>& results) {
    std::vector<JunitSuite> suites;
    std::transform(results.begin(), results.end(), std::back_inserter(suites), suite_of);
    return junit_xml("kci lanes", suites);
}

Json lanes_timings(const std::vector<LaneResult>& results) {
    Json lanes = Json::array();
    for (const auto& lane : results) {
        Json stages = Json::object();
        for (const auto& stage : lane.stages)
            stages[stage.name] = {{"seconds", stage.seconds}, {"status", stage.status}};
        lanes.push_back({{"name", lane.name},
                         {"result", lane.verdict},
                         {"status", lane.status},
                         {"optional", lane.optional},
                         {"retained", lane.retained},
                         {"seconds", lane.seconds()},
                         {"stages", stages}});
    }
    return lanes;
}

}  // namespace kci
