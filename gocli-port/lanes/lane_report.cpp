#include "lanes/lane_report.hpp"

#include "documents/junit.hpp"

namespace kci {
namespace {

JunitSuite suite_of(const LaneResult& lane) {
    using enum JunitCase::Result;
    JunitSuite suite{lane.name, lane.seconds()};
    bool tested = false;
    for (const auto& stage : lane.stages) {
        if (stage.name.starts_with("logs")) continue;
        tested = tested || stage.name.starts_with("test");
        const bool of_test = stage.name.starts_with("test") && lane.verdict != "interrupted";
        const auto result = stage.problem.empty() ? passed : stage.made_good ? flaky : of_test ? failed : error;
        suite.cases.push_back({stage.name, stage.seconds, result, stage.name + " " + stage.problem, stage.output});
    }
    if (!tested) suite.cases.push_back({"test", 0, skipped, "there was no cluster to test"});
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
