#include "jobs/job_run.hpp"

#include "base/error.hpp"
#include "jobs/job_pod.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// A call that has stalled, or whose pod is gone.
struct Abandoned {};

class JobRun {
  public:
    JobRun(Engine& engine, const JobTask& task, const fs::path& scratch, fs::path artifacts)
        : engine_(engine),
          task_(task),
          name_(text_at(task.job, "/metadata/name")),
          own_(scratch / name_),
          artifacts_(std::move(artifacts)) {}

    LaneResult run() {
        try {
            return see_through();
        } catch (const std::exception&) {
            // It is all that comes back then.
            const fs::path kept = artifacts_ / task_.cell.name / ("job" + task_.cell.shard_suffix() + ".log");
            if (lines_) breakage_of([&] { write_file(kept, read_file(log()), 0644); });
            throw;
        }
    }

  private:
    enum class Step { put, follow, get };

    LaneResult see_through() {
        engine_.submit(task_.job);
        while (!result_) {
            throw_if_interrupted();
            const JobState state = engine_.state_of(name_);
            if (!state.end.empty()) fail("the Job {} is over before its lane: {}", name_, state.end);
            if (state.pod.empty()) {
                await_pod(state);
            } else {
                if (state.pod != pod_) begin_in(state.pod);
                advance();
            }
            if (!result_ && patience_.expired()) fail("the Job {} is given up: {}", name_, trouble_);
        }
        return *result_;
    }

    void say(const std::string& text) const { note(fmt::format("[{}] {}", task_.cell.name, text)); }

    /// It may wait long for room, but not for an image or for a server that is silent.
    void await_pod(const JobState& state) {
        if (state.waiting != waiting_ && !state.waiting.empty() && state.waiting != "ContainerCreating")
            say(fmt::format("The pod of {} waits: {}", name_, state.waiting));
        waiting_ = state.waiting;
        if (waiting_ == "InvalidImageName" || waiting_ == "ErrImageNeverPull")
            fail("the engine cannot use the image: {}. Correct --image.", waiting_);
        trouble_ = !waiting_.empty() ? waiting_
                   : state.is_known  ? "it gets no pod. The namespace's events say why."
                                     : "the engine says nothing of it";
        if (state.is_queued && !contains(waiting_, "Image") && !waiting_.ends_with("Error"))
            patience_ = Deadline(job_patience);
        std::this_thread::sleep_for(200ms);
    }

    void begin_in(const std::string& pod) {
        if (!pod_.empty()) say(fmt::format("The pod {} is lost, and the lane begins again.", pod_));
        fs::remove(log());
        lines_.emplace(log());
        std::tie(pod_, step_, patience_) = std::tuple(pod, Step::put, Deadline(job_patience));
    }

    void show_log() {
        lines_->read(
            [&](const std::string& line) { line.starts_with("[" + task_.cell.name) ? note(line) : say(line); });
    }

    Outcome exec(const Strings& words, const fs::path& input, const fs::path& output, Duration limit) {
        const Tick tick = [&, stalled = Deadline(limit)] {
            throw_if_interrupted();
            show_log();
            const std::string running = engine_.state_of(name_).pod;
            if (stalled.expired() || (!running.empty() && running != pod_)) throw Abandoned();
        };
        try {
            return engine_.exec(pod_, words, input, output, tick);
        } catch (const Abandoned&) {
            return {.status = 1, .err = "the pod does not answer"};
        }
    }

    Outcome take_step() {
        constexpr Duration for_a_transfer = 30min;
        if (step_ == Step::put)
            return exec({"put", std::to_string(fs::file_size(task_.files))}, task_.files, "/dev/null", for_a_transfer);
        if (step_ == Step::follow)
            return exec({"follow", std::to_string(fs::file_size(log()))}, {}, log(), 2 * longest_following);
        fs::remove(results());
        return exec({"get"}, {}, results(), for_a_transfer);
    }

    void advance() {
        Outcome outcome = take_step();
        show_log();
        std::optional<LaneResult> unpacked;
        if (outcome.status == step_is_done && step_ == Step::get) {
            if (const auto damage =
                    breakage_of([&] { unpacked = unpack_results(results(), task_.cell.name, artifacts_); }))
                outcome = {.status = 1, .err = *damage};
        }
        if (outcome.status != step_is_done && outcome.status != more_to_follow) {
            trouble_ = last_lines(outcome.err, 1);
            return std::this_thread::sleep_for(1s);
        }
        patience_ = Deadline(job_patience);
        if (outcome.status == more_to_follow) return;
        if (step_ == Step::get && !unpacked)
            fail("the pod could not run the lane:\n{}", indent(last_lines(read_file(log()), 15)));
        result_ = unpacked;
        step_ = step_ == Step::put ? Step::follow : Step::get;
    }

    [[nodiscard]] fs::path results() const { return own_.path() / "results.tar"; }
    [[nodiscard]] fs::path log() const { return own_.path() / "log"; }

    Engine& engine_;
    const JobTask& task_;
    std::string name_, pod_, waiting_, trouble_;
    StagedDirectory own_;
    fs::path artifacts_;
    Step step_ = Step::put;
    Deadline patience_{job_patience};
    std::optional<LineReader> lines_;
    std::optional<LaneResult> result_;
};

}  // namespace

LaneResult run_job(Engine& engine, const JobTask& task, const fs::path& scratch, const fs::path& artifacts) {
    LaneResult result;
    const auto ending = [&](const std::string& verdict, int status, const std::string& problem) {
        note(fmt::format("[{}] {}", task.cell.name, problem));
        result = {.verdict = verdict, .status = status};
        result.stages.push_back(
            {.name = "job" + task.cell.shard_suffix(), .status = status, .problem = masked(problem)});
    };
    try {
        if (const auto problem = failure_of([&] { result = JobRun(engine, task, scratch, artifacts).run(); }))
            ending("up-failed", lane_not_provisioned, *problem);
        // At once, since its pod holds room that the next one waits for.
        failure_of([&] { engine.remove(text_at(task.job, "/metadata/name")); });
    } catch (const Interrupted& interrupted) {
        if (result.stages.empty()) ending("interrupted", 128 + interrupted.signal, "was interrupted");
    }
    return result;
}

}  // namespace kci
