#include "system/guarded_child.hpp"

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/digest.hpp"

namespace kci {
namespace {

const std::string watcher_command = "watch-over";

/// Empty if the process has gone, or is another user's.
std::string fact_of(const fs::path& process, const char* name) {
    std::ostringstream text;
    text << std::ifstream(process / name).rdbuf();
    return text.str();
}

/// `timeout` leaves the process group, `setsid` the session, and `env -i` the mark. Returns whether it found any.
bool signal_family(int session, const std::string& mark, int signal) {
    bool found = false;
    for (const auto& process : list_directory("/proc")) {
        const auto pid = to_integer(process.filename().string());
        const std::string status = pid ? fact_of(process, "stat") : "";
        const Strings fields = split(status.substr(status.rfind(')') + 1), ' ');  // state, parent, group, session
        if (fields.size() < 4 || fields[0] == "Z") continue;
        const Strings variables = split(fact_of(process, "environ"), '\0');
        const auto is_mark = [&](const std::string& entry) {
            return entry.starts_with(family_variable + "=") && contains(entry, mark);
        };
        if (to_integer(fields[3]) == session || std::any_of(variables.begin(), variables.end(), is_mark))
            found |= ::kill(static_cast<int>(*pid), signal) == 0;
    }
    return found;
}

void end_family(int session, const std::string& mark, Duration grace) {
    const auto start = Clock::now();
    for (int signal = SIGTERM; Clock::now() - start < grace && signal_family(session, mark, signal); signal = 0)
        std::this_thread::sleep_for(100ms);
    // Again and again, since one may fork while another is killed.
    while (signal_family(session, mark, SIGKILL) && Clock::now() - start < grace + 5s)
        std::this_thread::sleep_for(10ms);
}

}  // namespace

GuardedChild::GuardedChild(Command command) : mark_(random_hex(16)) {
    // The marks add up, for a lane that runs lanes.
    const char* outer = std::getenv(family_variable.c_str());
    command.environment[family_variable] = (outer == nullptr ? "" : outer) + mark_;
    child_.emplace(command);
    // By this name it starts even if a build has replaced the file. SIGURG does not end it when this process does.
    watcher_.emplace(Command{
        .argv = {"/proc/self/exe", watcher_command, std::to_string(::getpid()), std::to_string(child_->pid()), mark_},
        .stop_signal = SIGURG});
    loose_end_ = waiting_for(command);
}

GuardedChild::~GuardedChild() {
    const int session = child_->pid();
    child_.reset();
    breakage_of([&] { end_family(session, mark_, 0s); });
    ::kill(watcher_->pid(), SIGKILL);
}

bool served_as_watcher(const Strings& words) {
    if (words.size() != 4 || words[0] != watcher_command || !is_hex(words[3], 16)) return false;
    for (const ProcessWatch owner(std::stoi(words[1])); !owner.ends_within(1h);) {
    }
    end_family(std::stoi(words[2]), words[3], time_to_clean_up);
    return true;
}

}  // namespace kci
