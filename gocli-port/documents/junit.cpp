#include "documents/junit.hpp"

#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/json.hpp"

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
    element.put("<xmlattr>.name", writable_in_xml(name));
    element.put("<xmlattr>.time", fmt::format("{:.3f}", seconds));
    return element;
}

void add_suite(Xml& suites, const JunitSuite& given) {
    using enum JunitCase::Result;
    // The last is Maven Surefire's, which Jenkins and others read.
    static const std::map<JunitCase::Result, std::string> tags{
        {failed, "failure"}, {error, "error"}, {skipped, "skipped"}, {flaky, "flakyFailure"}};
    Xml& suite = add_timed(suites, "testsuite", given.name, given.seconds);
    std::map<JunitCase::Result, int> counts;
    for (const auto& one : given.cases) {
        Xml& element = add_timed(suite, "testcase", one.name, one.seconds);
        element.put("<xmlattr>.classname", given.name);
        ++counts[one.result];
        if (one.result != passed)
            element.add(tags.at(one.result), writable_in_xml(one.output))
                .put("<xmlattr>.message", writable_in_xml(one.message));
    }
    suite.put("<xmlattr>.tests", given.cases.size());
    suite.put("<xmlattr>.failures", counts[failed]);
    suite.put("<xmlattr>.errors", counts[error]);
    suite.put("<xmlattr>.skipped", counts[skipped]);
}

}  // namespace

std::string junit_xml(const std::string& name, const std::vector<JunitSuite>& suites) {
    Xml document;
    document.put("testsuites.<xmlattr>.name", name);
    for (const auto& suite : suites) add_suite(document.get_child("testsuites"), suite);
    std::ostringstream text;
    write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
    return text.str();
}

}  // namespace kci
