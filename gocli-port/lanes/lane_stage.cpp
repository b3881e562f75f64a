#include "lanes/lane_stage.hpp"

#include <fcntl.h>

#include <array>

#include "base/error.hpp"
#include "system/group_guard.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr std::size_t kept_output = 32 * KiB;

/// Shows a growing log on standard error, each line under its lane's name.
class LogFollower {
  public:
    LogFollower(fs::path log, std::string lane)
        : log_(std::move(log)), lane_(std::move(lane)), file_(open_file(log_, O_RDONLY)) {}

    /// False once it has caught up. One piece at a time, so that a flood cannot hold off the time limit.
    bool show_some() {
        std::array<char, kept_output> buffer{};
        const std::string_view fresh(buffer.data(), read_some(file_.get(), buffer.data(), buffer.size(), log_));
        tail_ += fresh;
        tail_.erase(0, tail_.size() - std::min(tail_.size(), kept_output));
        for (const char c : fresh) {
            if (c != '\n') line_ += c;
            if (c == '\n' || line_.size() == kept_output) show_line();
        }
        return !fresh.empty();
    }

    /// Returns the end of the log.
    std::string finish() {
        for (auto left = fs::file_size(log_) / kept_output + 1; left > 0 && show_some(); --left) {
        }
        if (!line_.empty()) show_line();
        return tail_;
    }

  private:
    void show_line() { note(fmt::format("[{}] {}", lane_, std::exchange(line_, {}))); }

    fs::path log_;
    std::string lane_, line_, tail_;
    Fd file_;
};

/// The exit status, or nothing once the limit has passed.
std::optional<int> await_stage(const LaneStage& stage, const Command& command, LogFollower& follower) {
    // What a stage leaves in the background, such as a port-forward, ends with it. VMs have sessions of their own.
    std::optional<GroupGuard> stragglers;
    const auto start = Clock::now();
    Child child(command);
    stragglers.emplace(child.pid());
    while (!stage.limit || Clock::now() - start < *stage.limit) {
        if (const auto status = child.wait_for(follower.show_some() ? 0ms : 100ms)) return status;
        if (stage.interruptible) throw_if_interrupted();
    }
    return child.wait_for(0ms);
}

}  // namespace

StageResult run_stage(const LaneStage& stage, const Environment& environment, const fs::path& log,
                      const std::string& label) {
    const auto start = Clock::now();
    StageResult outcome{.name = stage.name};
    std::optional<LogFollower> follower;
    try {
        write_file(log, "", 0644);
        const auto status = await_stage(stage, {.argv = stage.argv, .environment = environment, .log = log},
                                        follower.emplace(log, label));
        outcome.timed_out = !status;
        outcome.status = status.value_or(lane_timed_out);
        if (!status)
            outcome.problem = fmt::format("took more than {} s", stage.limit->count());
        else if (*status != 0)
            outcome.problem = fmt::format("exited with status {}", *status);
    } catch (const Interrupted& interrupted) {
        outcome.status = 128 + interrupted.signal;
        outcome.problem = "was interrupted";
        outcome.interrupted = true;
    } catch (const std::exception& error) {
        outcome.status = lane_not_provisioned;
        outcome.problem = fmt::format("could not run: {}", error.what());
    }
    if (follower) outcome.output = follower->finish();
    outcome.seconds = seconds_since(start);
    note(fmt::format("[{}] {} {} ({:.1f} s)", label, stage.name, outcome.problem.empty() ? "passed" : outcome.problem,
                     outcome.seconds));
    return outcome;
}

}  // namespace kci
