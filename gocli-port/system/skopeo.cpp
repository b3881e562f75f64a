#include "system/skopeo.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "system/process.hpp"

namespace kci {

std::string run_skopeo(const Strings& arguments, const fs::path& directory) {
    if (!find_program("skopeo")) fail("skopeo is not installed. Run: sudo apt-get install skopeo");
    Command command{.argv = {"skopeo"}, .directory = directory};
    append(command.argv, arguments);
    const Outcome outcome = run(command);
    if (outcome.status == 0) return outcome.out;
    // It logs `time="..." level=fatal msg="..."`.
    const std::string line = trim(last_lines(outcome.err, 1));
    const auto start = line.find("msg=");
    const Json message = start == line.npos ? Json() : Json::parse(line.substr(start + 4), nullptr, false);
    throw Error(message.is_string() ? message.get<std::string>() : line);
}

}  // namespace kci
