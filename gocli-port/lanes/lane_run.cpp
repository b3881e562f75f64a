#include "lanes/lane_run.hpp"

#include "base/error.hpp"
#include "inspect/logs.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_stage.hpp"
#include "system/lock.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr std::chrono::seconds housekeeping_limit = 10min;
const std::string copy_prefix = "copy-";

class LaneRun {
  public:
    LaneRun(const Lane& lane, const LanePlaces& places, int clusters)
        : lane_(lane), places_(places), clusters_(clusters), artifacts_(places.artifacts / lane.name) {
        result_.name = lane.name;
        result_.verdict = "passed";
    }

    LaneResult run() {
        try {
            prepare();
            if (!passes({"up", {places_.kci, "up"}})) {
                conclude("up-failed", lane_not_provisioned);  // `up` has kept its own logs
            } else if (lane_.shards == 1) {
                test("", environment_);
            } else {
                run_shards();
            }
        } catch (const std::exception& error) {
            note(fmt::format("[{}] {}", lane_.name, error.what()));
            result_.stages.push_back({.name = "up", .status = 1, .problem = error.what()});
            conclude("up-failed", lane_not_provisioned);
        }
        if (lock_) tear_down();
        return result_;
    }

  private:
    /// The first thing to go wrong decides.
    void conclude(const std::string& verdict, int status) {
        const std::scoped_lock lock(guard_);
        if (result_.verdict != "passed") return;
        result_.verdict = verdict;
        result_.status = status;
    }

    /// The scope is the lane's KUBEVIRTCI_CONFIG_PATH, and so names its cluster. Two runs at once get different ones;
    /// a later run gets the same one again, and removes the cluster that a killed run left.
    void prepare() {
        for (int number = 1; !lock_; ++number) {
            scope_ = places_.scratch / fmt::format("{}@{}-{}", lane_.name, lane_.provider(), number);
            if (auto lock = Lock::if_free(lock_of(scope_))) lock_.emplace(std::move(*lock));
        }
        const fs::path files = scope_ / lane_.provider(), programs = scope_ / "bin";
        environment_ = lane_setting_variables(lane_, process_environment());
        environment_.insert(lane_.variables.begin(), lane_.variables.end());
        environment_.insert({{"KUBEVIRTCI_CONFIG_PATH", scope_},
                             {"KUBEVIRTCI_BINARY", places_.kci},
                             {"KUBECONFIG", files / ".kubeconfig"},
                             {"ARTIFACTS", artifacts_},
                             {"KCI_LANE", lane_.name}});
        environment_.merge(Environment{{"PATH", process_environment()["PATH"]}});
        environment_["PATH"] =
            programs.string() + ":" + (environment_["PATH"].empty() ? "/usr/bin:/bin" : environment_["PATH"]);

        if (fs::exists(scope_)) {
            note(fmt::format("[{}] Removing what a killed run left.", lane_.name));
            remove_copies();
            run_checked({.argv = {places_.kci, "down"}, .environment = environment_}, [] {});
            remove_tree(scope_);
        }
        make_private_directory(programs);
        fs::create_symlink(places_.kci, programs / "kci");
        fs::create_symlink(files / ".kubectl", programs / "kubectl");
        if (lane_.shards > 1) environment_["KCI_SHARDS"] = std::to_string(lane_.shards);
        remove_earlier_reports();
    }

    /// They would pass for this run's.
    void remove_earlier_reports() const {
        for (const auto& file : list_directory(artifacts_)) {
            const std::string name = file.filename();
            const auto is_log_of = [&](const std::string& stage) {
                return name == stage + ".log" || (name.starts_with(stage + "-") && name.ends_with(".log") &&
                                                  to_integer(file.stem().string().substr(stage.size() + 1)));
            };
            const Strings stages{"test", "logs", "fork", "reset"};
            if (std::any_of(stages.begin(), stages.end(), is_log_of)) fs::remove(file);
            const fs::path logs = name.starts_with("shard-") ? file / "cluster-logs" : file;
            if ((logs.filename() == "cluster-logs" || name == "kci-" + lane_.provider()) && holds_collected_logs(logs))
                remove_tree(logs);
        }
    }

    void test(const std::string& suffix, const Environment& environment) {
        const StageResult outcome =
            take({"test" + suffix, {"bash", "-eo", "pipefail", "-c", lane_.command}, lane_.timeout}, environment);
        if (outcome.problem.empty() || outcome.interrupted) return;
        conclude(outcome.timed_out ? "timed-out" : "failed", outcome.status);
        take({"logs" + suffix,
              {places_.kci, "logs", fs::path(environment.at("ARTIFACTS")) / "cluster-logs"},
              housekeeping_limit},
             environment);
    }

    [[nodiscard]] Environment of_copy(const std::string& name) const {
        Environment environment = environment_;
        environment["KUBEVIRTCI_PREFIX"] = name;
        environment["KUBECONFIG"] = scope_ / name / ".kubeconfig";
        return environment;
    }

    /// Each cluster takes the next shard when it is free, after a reset. One that cannot be reset takes no more.
    void run_shards() {
        std::vector<Environment> clusters{environment_};
        for (int number = 2; number <= clusters_; ++number) {
            const std::string name = copy_prefix + std::to_string(number);
            make_private_directory(scope_ / name);  // by which `remove_copies` knows of it
            if (!passes({fmt::format("fork-{}", number), {places_.kci, "fork", name}}))
                return conclude("up-failed", lane_not_provisioned);
            clusters.push_back(of_copy(name));
        }
        std::atomic<int> taken = 0;
        const auto serve = [&](Environment environment) {
            for (int shard = 0, served = 0; !interrupted_ && (shard = ++taken) <= lane_.shards; ++served) {
                const std::string suffix = fmt::format("-{}", shard);
                environment["KCI_SHARD"] = std::to_string(shard);
                environment["ARTIFACTS"] = artifacts_ / ("shard" + suffix);
                if (served > 0 && !take({"reset" + suffix, {places_.kci, "reset"}}, environment).problem.empty())
                    return conclude("up-failed", lane_not_provisioned);
                std::error_code shows_in_the_test;
                fs::create_directories(environment["ARTIFACTS"], shows_in_the_test);
                test(suffix, environment);
            }
        };
        std::vector<std::jthread> threads;
        threads.reserve(clusters.size());
        for (const auto& environment : clusters) threads.emplace_back(serve, environment);
    }

    void remove_copies() const {
        for (const auto& folder : list_directory(scope_)) {
            if (const std::string name = folder.filename(); name.starts_with(copy_prefix))
                run_checked({.argv = {places_.kci, "down"}, .environment = of_copy(name)}, [] {});
        }
    }

    void tear_down() {
        const Strings down{places_.kci, "down"};
        try {
            if (!passes({"down", down, housekeeping_limit, false})) {
                // With the artifacts' disk full there is no log to write to, and the cluster must go all the same.
                run_checked({.argv = down, .environment = environment_}, [] {});
                result_.stages.back().problem.clear();
                result_.stages.back().status = 0;
            }
            remove_copies();
            remove_tree(scope_);
        } catch (const std::exception& error) {
            note(fmt::format("[{}] {}\nRemove the cluster with: KUBEVIRTCI_CONFIG_PATH={} kci --prefix {} down",
                             lane_.name, error.what(), scope_.string(), lane_.provider()));
            conclude("down-failed", lane_not_provisioned);
        }
    }

    StageResult take(const LaneStage& stage, const Environment& environment) {
        const std::string shard = environment.contains("KCI_SHARD") ? " " + environment.at("KCI_SHARD") : "";
        StageResult outcome = run_stage(stage, environment, artifacts_ / (stage.name + ".log"), lane_.name + shard);
        if (outcome.interrupted) {
            interrupted_ = true;
            conclude("interrupted", outcome.status);
        }
        const std::scoped_lock lock(guard_);
        result_.stages.push_back(outcome);
        return outcome;
    }

    bool passes(const LaneStage& stage) { return take(stage, environment_).problem.empty(); }

    const Lane& lane_;
    const LanePlaces& places_;
    int clusters_;
    fs::path artifacts_, scope_;
    std::optional<Lock> lock_;
    Environment environment_;
    std::atomic<bool> interrupted_ = false;
    std::mutex guard_;  // of the result
    LaneResult result_;
};

}  // namespace

LaneResult run_lane(const Lane& lane, const LanePlaces& places, int clusters) {
    return LaneRun(lane, places, clusters).run();
}

}  // namespace kci
