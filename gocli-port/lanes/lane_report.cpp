#include "lanes/lane_report.hpp"

#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace kci {
namespace {

using Xml = boost::property_tree::ptree;

/// XML has no way to write most control characters, or bytes that are not UTF-8, so they are replaced.
std::string writable_in_xml(const std::string& raw) {
    std::string text;
    for (const char c : Json::parse(pretty(raw)).get<std::string>()) {
        const bool control = static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
        text += control ? '?' : c;
        if (text.ends_with("\uFFFE") || text.ends_with("\uFFFF")) text.replace(text.size() - 3, 3, "?");
    }
    return text;
}

Xml& add_timed(Xml& parent, const std::string& tag, const std::string& name, double seconds) {
    Xml& element = parent.add(tag, "");
    element.put("<xmlattr>.name", name);
    element.put("<xmlattr>.time", fmt::format("{:.3f}", seconds));
    return element;
}

void add_suite(Xml& suites, const LaneResult& lane) {
    Xml& suite = add_timed(suites, "testsuite", lane.name, lane.seconds());
    const auto add_case = [&](const std::string& name, double seconds) -> Xml& {
        Xml& test_case = add_timed(suite, "testcase", name, seconds);
        test_case.put("<xmlattr>.classname", lane.name);
        return test_case;
    };
    int failures = 0, errors = 0;
    bool tested = false;
    for (const auto& stage : lane.stages) {
        if (stage.name.starts_with("logs")) continue;
        Xml& test_case = add_case(stage.name, stage.seconds);
        tested = tested || stage.name.starts_with("test");
        if (stage.problem.empty()) continue;
        const bool of_test = stage.name.starts_with("test") && lane.verdict != "interrupted";
        ++(of_test ? failures : errors);
        test_case.add(of_test ? "failure" : "error", writable_in_xml(stage.output))
            .put("<xmlattr>.message", writable_in_xml(stage.name + " " + stage.problem));
    }
    if (!tested) add_case("test", 0).put("skipped.<xmlattr>.message", "there was no cluster to test");
    suite.put("<xmlattr>.tests", suite.count("testcase"));
    suite.put("<xmlattr>.failures", failures);
    suite.put("<xmlattr>.errors", errors);
    suite.put("<xmlattr>.skipped", tested ? 0 : 1);
}

}  // namespace

std::string lanes_junit(const std::vector<LaneResult>& results) {
    Xml document;
    document.put("testsuites.<xmlattr>.name", "kci lanes");
    for (const auto& lane : results) add_suite(document.get_child("testsuites"), lane);
    std::ostringstream text;
    write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
    return text.str();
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
                         {"seconds", lane.seconds()},
                         {"stages", stages}});
    }
    return lanes;
}

}  // namespace kci
