#include "lanes/flakes.hpp"

#include <boost/property_tree/xml_parser.hpp>
#include <regex>

#include "system/progress.hpp"

namespace kci {
namespace {

using Xml = boost::property_tree::ptree;
/// Whether each has failed. A test that one run reports twice counts once.
using Verdicts = std::map<std::string, bool>;

void read_cases(const Xml& parent, Verdicts& verdicts) {
    for (const auto& [tag, element] : parent) {
        if (tag == "testsuites" || tag == "testsuite") read_cases(element, verdicts);
        if (tag != "testcase" || element.count("skipped") > 0) continue;
        const std::string name = trim(element.get("<xmlattr>.classname", "") + " " + element.get("<xmlattr>.name", ""));
        verdicts[name] |= element.count("failure") + element.count("error") + element.count("flakyFailure") > 0;
    }
}

Verdicts verdicts_in(const fs::path& folder) {
    Verdicts verdicts;
    std::error_code absent;
    for (const auto& file : fs::recursive_directory_iterator(folder, absent)) {
        if (lower(file.path().extension().string()) != ".xml" || !file.is_regular_file()) continue;
        const auto problem = breakage_of([&] {
            Xml document;
            boost::property_tree::read_xml(file.path(), document);
            read_cases(document, verdicts);
        });
        if (problem) warn("a report is not counted: " + *problem);
    }
    return verdicts;
}

}  // namespace

std::vector<FailureRate> failure_rates(const std::vector<LaneResult>& results, const fs::path& artifacts) {
    static const std::regex of_run(R"(test(-\d+)?-(run-\d+))");
    std::vector<FailureRate> rates;
    for (const auto& lane : results) {
        std::map<std::string, FailureRate> by_test;
        for (const auto& stage : lane.stages) {
            std::smatch parts;
            if (stage.interrupted || !std::regex_match(stage.name, parts, of_run)) continue;
            const fs::path shard = parts[1].matched ? "shard" + parts.str(1) : "";
            Verdicts verdicts = verdicts_in(artifacts / lane.name / shard / parts.str(2));
            verdicts[""] = !stage.problem.empty();
            for (const auto& [test, failed] : verdicts) {
                FailureRate& rate = by_test.try_emplace(test, FailureRate{lane.name, test}).first->second;
                ++rate.runs;
                rate.failures += failed ? 1 : 0;
            }
        }
        for (const auto& entry : by_test) rates.push_back(entry.second);
        std::stable_sort(rates.end() - std::ssize(by_test), rates.end(), [](const auto& one, const auto& other) {
            return one.failures * other.runs > other.failures * one.runs;
        });
    }
    return rates;
}

}  // namespace kci
