#include "lanes/lane_stage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <sstream>

#include "base/error.hpp"
#include "system/guarded_child.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr std::size_t kept_output = 32 * KiB;

/// Follows what a stage prints. It shows each line under the lane's name and writes it to the logs, both masked.
class LogFollower {
  public:
    LogFollower(const fs::path& printed, const std::vector<fs::path>& logs, std::string lane)
        : printed_(printed), lane_(std::move(lane)), file_(open_file(printed_, O_RDONLY)) {
        for (const auto& log : logs) {
            const auto problem = breakage_of([&] {
                write_file(log, "", 0644);
                logs_.emplace(log, open_file(log, O_WRONLY | O_APPEND));
            });
            if (problem) note(fmt::format("[{}] {}", lane_, *problem));
        }
    }

    /// False once it has caught up. One piece at a time, so that a flood cannot hold off the time limit.
    bool show_some() {
        std::array<char, kept_output> buffer{};
        const std::string_view fresh(buffer.data(), read_some(file_.get(), buffer.data(), buffer.size(), printed_));
        unfinished_ += fresh;
        // A secret may lie across two pieces.
        pass_on(unfinished_.size() >= 2 * kept_output ? unfinished_.size() : unfinished_.rfind('\n') + 1);
        return !fresh.empty();
    }

    /// Returns the end of the log.
    std::string finish() {
        struct stat status {};
        ::fstat(file_.get(), &status);
        for (auto left = status.st_size / kept_output + 1; left > 0 && show_some(); --left) {
        }
        pass_on(unfinished_.size());
        return tail_;
    }

  private:
    void pass_on(std::size_t size) {
        const std::string text = masked(unfinished_.substr(0, size));
        unfinished_.erase(0, size);
        // The JUnit file has the end of it even if the artifacts' disk is full.
        for (const auto& log : logs_) breakage_of([&] { write_all(log.second.get(), text, log.first); });
        tail_ += text;
        tail_.erase(0, tail_.size() - std::min(tail_.size(), kept_output));
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) note(fmt::format("[{}] {}", lane_, line));
    }

    fs::path printed_;
    std::string lane_, unfinished_, tail_;
    Fd file_;
    std::map<fs::path, Fd> logs_;
};

/// The exit status, or nothing once the limit has passed.
template <typename Process>
std::optional<int> await_stage(const LaneStage& stage, const Command& command, LogFollower& follower) {
    const auto start = Clock::now();
    Process child(command);
    while (!stage.limit || Clock::now() - start < *stage.limit) {
        if (const auto status = child.wait_for(follower.show_some() ? 0ms : 100ms)) return status;
        if (stage.interruptible) throw_if_interrupted();
    }
    return child.wait_for(0ms);
}

}  // namespace

StageResult run_stage(const LaneStage& stage, const Environment& environment, const fs::path& scratch,
                      const fs::path& log, const std::string& label) {
    const auto start = Clock::now();
    StageResult outcome{.name = stage.name};
    const fs::path printed = scratch / (stage.name + ".printed");
    std::optional<LogFollower> follower;
    try {
        write_file(printed, "", 0600, Durability::cached);
        follower.emplace(printed, std::vector{log, scratch / log.filename()}, label);
        const Command command{.argv = stage.argv, .environment = environment, .log = printed};
        // What a script leaves in the background, such as a port-forward, ends with it.
        const auto status = stage.is_script ? await_stage<GuardedChild>(stage, command, *follower)
                                            : await_stage<Child>(stage, command, *follower);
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
    ::unlink(printed.c_str());
    outcome.seconds = seconds_since(start);
    note(fmt::format("[{}] {} {} ({:.1f} s)", label, stage.name, outcome.problem.empty() ? "passed" : outcome.problem,
                     outcome.seconds));
    return outcome;
}

void restore_log(const fs::path& scratch, const fs::path& log) {
    const fs::path own = scratch / log.filename();
    breakage_of([&] {
        if (fs::is_regular_file(log) && fs::file_size(log) >= fs::file_size(own)) return;
        fs::create_directories(log.parent_path());
        StagedFile staged(log);
        fs::copy_file(own, staged.path(), fs::copy_options::overwrite_existing);
        staged.commit(0644);
    });
}

}  // namespace kci
