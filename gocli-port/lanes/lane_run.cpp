#include "lanes/lane_run.hpp"

#include <regex>
#include <set>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "inspect/logs.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_environment.hpp"
#include "lanes/lane_stage.hpp"
#include "system/lock.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr std::chrono::seconds housekeeping_limit = 30min;
const std::string copy_prefix = "copy", retained_marker = "retained";
constexpr int no_such_cluster = 4;

/// A command may have deleted the folder, closed it, or put something else in its place, which is moved aside.
void reclaim_folder(const fs::path& folder, bool may_be_link) {
    breakage_of([&] {
        const fs::file_status found = fs::symlink_status(folder);
        if (fs::exists(found) && !fs::is_directory(may_be_link ? fs::status(folder) : found))
            fs::rename(folder, folder.string() + ".moved");
        fs::create_directories(folder);
        fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add);
    });
}

class LaneRun {
  public:
    LaneRun(const Lane& lane, const LanePlaces& places, int clusters)
        : lane_(lane), places_(places), clusters_(clusters), artifacts_(places.artifacts / lane.name) {
        result_.name = lane.name;
        result_.verdict = "passed";
        result_.optional = lane.optional;
        result_.shards = lane.only_shard > 0 ? 1 : lane.shards;
    }

    LaneResult run() {
        try {
            prepare();
            if (!passes({"up" + lane_.shard_suffix(),
                         places_.retain ? Strings{places_.kci, "up", "--retain"} : Strings{places_.kci, "up"}})) {
                conclude("up-failed", lane_not_provisioned);  // `up` has kept its own logs
                if (places_.retain && !interrupted_ && has_cluster(environment_)) retain(environment_);
            } else {
                // A cache that cannot be filled costs the next run time, and is no fault of the lane.
                if (!places_.push_to.empty())
                    take({"push", {places_.kci, "cache", "push", "--", places_.push_to}}, environment_);
                if (lane_.shards == 1) {
                    test("", environment_);
                } else {
                    run_shards();
                }
            }
        } catch (const std::exception& error) {
            give_up(error.what());
        }
        if (lock_) tear_down();
        for (const auto& stage : own_ ? result_.stages : std::vector<StageResult>())
            restore_log(own_->path(), log_of(stage.name));
        if (result_.verdict == "passed" && flaky_) result_.verdict = "flaky";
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

    void give_up(const std::string& problem) {
        note(fmt::format("[{}] {}", lane_.name, problem));
        conclude("up-failed", lane_not_provisioned);
        const std::scoped_lock lock(guard_);
        result_.stages.push_back({.name = "up", .status = 1, .problem = masked(problem)});
    }

    [[nodiscard]] fs::path log_of(const std::string& stage) const { return artifacts_ / (stage + ".log"); }

    [[nodiscard]] bool has_cluster(const Environment& environment) const {
        return kci::run({.argv = {places_.kci, "status"}, .environment = environment}, [] {}).status != no_such_cluster;
    }

    /// Such a cluster is the user's to remove.
    [[nodiscard]] bool holds_retained_cluster() const {
        const Strings names = split(read_file_or_empty(scope_ / retained_marker), '\n');
        return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
            return has_cluster({{"KUBEVIRTCI_CONFIG_PATH", scope_}, {"KUBEVIRTCI_PREFIX", name}});
        });
    }

    [[nodiscard]] std::string cluster_name(const Environment& environment) const {
        return environment.contains("KUBEVIRTCI_PREFIX") ? environment.at("KUBEVIRTCI_PREFIX") : lane_.provider();
    }

    void retain(const Environment& environment) {
        const std::scoped_lock lock(guard_);
        retained_.push_back(cluster_name(environment));
        result_.retained.push_back(
            shell_join({"export", "KUBEVIRTCI_CONFIG_PATH=" + scope_.string(), "KUBEVIRTCI_PREFIX=" + retained_.back(),
                        "KUBECONFIG=" + environment.at("KUBECONFIG")}));
    }

    /// The scope is the lane's KUBEVIRTCI_CONFIG_PATH, and so names its cluster. Two runs at once get different ones;
    /// a later run gets the same one again, and removes the cluster that a killed run left.
    void prepare() {
        for (int number = 1; !lock_; ++number) {
            scope_ = places_.scratch / fmt::format("{}@{}-{}", lane_.name, lane_.provider(), number);
            auto lock = Lock::if_free(lock_of(scope_));
            if (!lock || holds_retained_cluster()) continue;
            lock_.emplace(std::move(*lock));
            environment_ = lane_environment(lane_, process_environment(), runners_variables(lane_, places_, scope_));
            if (!fs::exists(scope_) && clusters_of_scope().empty()) break;
            note(fmt::format("[{}] Removing what a killed run left.", lane_.name));
            remove_other_clusters();
            run_checked({.argv = {places_.kci, "down"}, .environment = environment_}, [] {});
            if (breakage_of([&] { remove_tree(scope_); })) lock_.reset();
        }
        make_private_directory(scope_);
        const fs::path programs = own_.emplace(scope_).path() / "bin";
        make_private_directory(programs);
        fs::create_symlink(places_.kci, programs / "kci");
        fs::create_symlink(scope_ / lane_.provider() / ".kubectl", programs / "kubectl");
        environment_["PATH"].insert(0, programs.string() + ":");
        remove_earlier_reports(lane_, artifacts_);
    }

    /// Runs the three scripts once. Returns the stage that failed first, or else the last.
    StageResult attempt(const std::string& suffix, const Environment& environment) {
        const auto script = [&](const std::string& stage, const std::string& text) {
            const Strings argv{"bash", "-eo", "pipefail", "-c", text};
            return take({.name = stage + suffix, .argv = argv, .limit = lane_.timeout, .is_script = true}, environment);
        };
        const fs::path folder = environment.at("ARTIFACTS"), logs = folder / "cluster-logs";
        reclaim_folder(folder, true);
        StageResult outcome = lane_.setup.empty() ? StageResult() : script("setup", lane_.setup);
        if (outcome.problem.empty()) outcome = script("test", lane_.command);
        if (!outcome.problem.empty() && !outcome.interrupted) {
            take({"logs" + suffix, {places_.kci, "logs", logs}, housekeeping_limit}, environment);
            if (const std::string pending = pending_report(logs); !pending.empty())
                amend(outcome.name, [&](StageResult& stage) { stage.output += "\n" + pending; });
        }
        if (lane_.teardown.empty() || interrupted_) return outcome;
        const StageResult tidied = script("teardown", lane_.teardown);
        return outcome.problem.empty() ? tidied : outcome;
    }

    void amend(const std::string& name, const std::function<void(StageResult&)>& change) {
        const std::scoped_lock lock(guard_);
        for (auto& stage : result_.stages) {
            if (stage.name == name) change(stage);
        }
    }

    bool resets(const std::string& suffix, const Environment& environment) {
        // A reset would keep the namespace that the last command has chosen.
        breakage_of([&] { remove_tree(environment.at("KUBECONFIG")); });
        return take({"reset" + suffix, {places_.kci, "reset"}}, environment).problem.empty();
    }

    /// Each retry gets the cluster as `up` left it. False if the cluster must be left alone from now on.
    bool test(const std::string& suffix, Environment environment) {
        if (lane_.repeat > 0) return hunt(suffix, environment);
        const fs::path artifacts = environment.at("ARTIFACTS");
        Strings failed;
        std::string last_teardown = "teardown" + suffix;
        StageResult outcome = attempt(suffix, environment);
        for (int retry = 1; retry <= lane_.retries && !outcome.problem.empty() && !interrupted_; ++retry) {
            const std::string name = fmt::format("retry-{}", retry);
            if (!resets(suffix + "-" + name, environment)) break;
            append(failed, {outcome.name, last_teardown});
            last_teardown = "teardown" + suffix + "-" + name;
            environment["ARTIFACTS"] = artifacts / name;
            environment["KCI_RETRY"] = std::to_string(retry);
            outcome = attempt(suffix + "-" + name, environment);
        }
        if (outcome.problem.empty()) {
            for (const auto& name : failed) amend(name, [](StageResult& stage) { stage.made_good = true; });
            if (!failed.empty()) flaky_ = true;
            return true;
        }
        return accept_failure(outcome, environment);
    }

    /// A failure neither ends it nor is tried again.
    bool hunt(const std::string& suffix, Environment environment) {
        const fs::path artifacts = environment.at("ARTIFACTS");
        for (int run = 1; run <= lane_.repeat && !interrupted_; ++run) {
            const std::string name = fmt::format("run-{}", run);
            if (run > 1 && !resets(suffix + "-" + name, environment)) {
                conclude("up-failed", lane_not_provisioned);
                return false;
            }
            environment["ARTIFACTS"] = artifacts / name;
            environment["KCI_RUN"] = std::to_string(run);
            const StageResult outcome = attempt(suffix + "-" + name, environment);
            if (!outcome.problem.empty() && !accept_failure(outcome, environment)) return false;
        }
        return true;
    }

    bool accept_failure(const StageResult& outcome, const Environment& environment) {
        for (const std::string script : {"setup", "teardown"}) {
            if (outcome.name.starts_with(script)) conclude(script + "-failed", lane_not_provisioned);
        }
        conclude(outcome.timed_out ? "timed-out" : "failed", outcome.status);
        if (places_.retain && !interrupted_) retain(environment);
        return !places_.retain;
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
        for (int number = 1; number < clusters_; ++number)
            clusters.push_back(of_copy(copies_.emplace_back(fmt::format("{}-{}", copy_prefix, number))));
        if (clusters_ > 1 &&
            !passes({"fork", {places_.kci, "fork", copy_prefix, "--count", std::to_string(clusters_ - 1)}}))
            return conclude("up-failed", lane_not_provisioned);
        std::atomic<int> taken = std::max(lane_.only_shard - 1, 0);
        const int last = lane_.only_shard > 0 ? lane_.only_shard : lane_.shards;
        const auto serve = [&](Environment environment) {
            for (int shard = 0, served = 0; !interrupted_ && (shard = ++taken) <= last; ++served) {
                const std::string suffix = fmt::format("-{}", shard);
                environment["KCI_SHARD"] = std::to_string(shard);
                environment["ARTIFACTS"] = artifacts_ / ("shard" + suffix);
                if (served > 0 && !resets(suffix, environment)) return conclude("up-failed", lane_not_provisioned);
                if (!test(suffix, environment)) return;
            }
        };
        std::vector<std::jthread> threads;
        threads.reserve(clusters.size());
        for (const auto& environment : clusters) {
            threads.emplace_back([&] {
                if (const auto problem = failure_of([&] { serve(environment); })) give_up(*problem);
            });
        }
    }

    [[nodiscard]] Strings clusters_of_scope() const {
        Environment all = environment_;
        all.merge(process_environment());
        return clusters_in_scope(user_folders({all, {}, Scope::location}, all), scope_);
    }

    /// The shards' copies, and whatever the command has forked or brought up beside its own.
    void remove_other_clusters() const {
        Strings names = clusters_of_scope();
        append(names, copies_);
        for (const auto& name : std::set(names.begin(), names.end())) {
            if (name != lane_.provider() && !includes(retained_, name))
                run_checked({.argv = {places_.kci, "down"}, .environment = of_copy(name)}, [] {});
        }
    }

    void tear_down() {
        const Strings down{places_.kci, "down"};
        try {
            if (!retained_.empty()) write_file(scope_ / retained_marker, join(retained_, "\n"));
            if (!own_) return;  // nothing was started
            if (!includes(retained_, lane_.provider()) &&
                !passes({"down" + lane_.shard_suffix(), down, housekeeping_limit, false})) {
                // With the disk full there is no log to write to, and the cluster must go all the same.
                run_checked({.argv = down, .environment = environment_}, [] {});
                result_.stages.back().problem.clear();
                result_.stages.back().status = 0;
            }
            remove_other_clusters();
            if (const auto left = retained_.empty() ? breakage_of([&] { remove_tree(scope_); }) : std::nullopt)
                note(fmt::format("[{}] {}", lane_.name, *left));
        } catch (const std::exception& error) {
            note(fmt::format("[{}] {}\nRemove the cluster with: KUBEVIRTCI_CONFIG_PATH={} kci --prefix {} down",
                             lane_.name, error.what(), scope_.string(), lane_.provider()));
            conclude("down-failed", lane_not_provisioned);
        }
    }

    StageResult take(const LaneStage& stage, const Environment& environment) {
        const std::string shard = environment.contains("KCI_SHARD") ? " " + environment.at("KCI_SHARD") : "";
        StageResult outcome = run_stage(stage, environment, own_->path(), log_of(stage.name), lane_.name + shard);
        if (stage.is_script) {
            reclaim_folder(scope_, false);
            for (const fs::path& folder : {artifacts_, fs::path(environment.at("ARTIFACTS"))})
                reclaim_folder(folder, true);
        }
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
    std::optional<StagedDirectory> own_;  // for the logs and programs, where no command has reason to tidy up
    Environment environment_;
    std::atomic<bool> interrupted_ = false, flaky_ = false;
    Strings copies_, retained_;  // the clusters' names
    std::mutex guard_;           // of the result
    LaneResult result_;
};

}  // namespace

Environment runners_variables(const Lane& lane, const LanePlaces& places, const fs::path& scope) {
    Environment variables{{"KUBEVIRTCI_CONFIG_PATH", scope},
                          {"KUBEVIRTCI_BINARY", places.kci},
                          {"KUBECONFIG", scope / lane.provider() / ".kubeconfig"},
                          {"ARTIFACTS", places.artifacts / lane.name},
                          {"KCI_LANE", lane.name}};
    if (lane.shards > 1) variables["KCI_SHARDS"] = std::to_string(lane.shards);
    return variables;
}

void remove_earlier_reports(const Lane& lane, const fs::path& folder) {
    static const std::regex of_stage(
        R"((?:job|up|push|setup|test|logs|teardown|fork|reset|down)(-\d+)?(-(retry|run)-\d+)?\.log)"),
        of_attempt(R"(shard(-\d+)|retry-\d+)"), of_repeat(R"(run-\d+)");
    for (const auto& file : fs::is_directory(folder) ? list_directory(folder) : std::vector<fs::path>()) {
        const std::string name = file.filename();
        std::smatch shard;
        const auto is_own = [&] {
            return lane.only_shard == 0 || !shard[1].matched || shard.str(1) == fmt::format("-{}", lane.only_shard);
        };
        if (folder.filename() == lane.name && std::regex_match(name, shard, of_stage) && is_own()) fs::remove(file);
        if (std::regex_match(name, shard, of_attempt) && is_own()) remove_earlier_reports(lane, file);
        if ((lane.repeat > 0 && std::regex_match(name, of_repeat)) ||
            ((name == "cluster-logs" || name == "kci-" + lane.provider()) && holds_collected_logs(file)))
            remove_tree(file);
    }
}

LaneResult run_lane(const Lane& lane, const LanePlaces& places, int clusters) {
    return LaneRun(lane, places, clusters).run();
}

}  // namespace kci
