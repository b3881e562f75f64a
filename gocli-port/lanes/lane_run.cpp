#include "lanes/lane_run.hpp"

#include <regex>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "inspect/logs.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_stage.hpp"
#include "request/driver_request.hpp"
#include "system/lock.hpp"
#include "system/masking.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr std::chrono::seconds housekeeping_limit = 10min;
const std::string copy_prefix = "copy-", retained_marker = "retained";
constexpr int no_such_cluster = 4;

/// A bare name in these settings can be a path too.
void add_driver_paths(const Settings& settings, Environment& environment) {
    const DriverSource driver = asked_driver(settings);
    if (driver.is_given()) environment["KUBEVIRTCI_DRA_DRIVER"] = driver.path;
    for (const auto& [name, list] :
         {std::pair{"KUBEVIRTCI_DRA_DRIVER_VALUES", driver.values}, {"KUBEVIRTCI_DRA_DRIVER_IMAGES", driver.images}}) {
        // A list cannot hold a path with a comma.
        if (!list.empty() && !contains(join(list, ""), ",")) environment[name] = join(list, ",");
    }
}

class LaneRun {
  public:
    LaneRun(const Lane& lane, const LanePlaces& places, int clusters)
        : lane_(lane), places_(places), clusters_(clusters), artifacts_(places.artifacts / lane.name) {
        result_.name = lane.name;
        result_.verdict = "passed";
        result_.optional = lane.optional;
        result_.shards = lane.shards;
    }

    LaneResult run() {
        try {
            prepare();
            if (!passes({"up", places_.retain ? Strings{places_.kci, "up", "--retain"} : Strings{places_.kci, "up"}})) {
                conclude("up-failed", lane_not_provisioned);  // `up` has kept its own logs
                if (places_.retain && !interrupted_ && has_cluster(environment_)) retain(environment_);
            } else if (lane_.shards == 1) {
                test("", environment_);
            } else {
                run_shards();
            }
        } catch (const std::exception& error) {
            note(fmt::format("[{}] {}", lane_.name, error.what()));
            result_.stages.push_back({.name = "up", .status = 1, .problem = masked(error.what())});
            conclude("up-failed", lane_not_provisioned);
        }
        if (lock_) tear_down();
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
            if (auto lock = Lock::if_free(lock_of(scope_)); lock && !holds_retained_cluster())
                lock_.emplace(std::move(*lock));
        }
        const fs::path files = scope_ / lane_.provider(), programs = scope_ / "bin";
        environment_ = lane_setting_variables(lane_, process_environment());
        add_driver_paths(lane_settings(lane_, process_environment()), environment_);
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
        remove_earlier_reports(artifacts_);
    }

    /// They would pass for this run's.
    void remove_earlier_reports(const fs::path& folder) const {
        for (const auto& file : fs::is_directory(folder) ? list_directory(folder) : std::vector<fs::path>()) {
            const std::string name = file.filename();
            static const std::regex of_stage(R"((setup|test|logs|fork|reset)(-\d+)?(-retry-\d+)?\.log)"),
                of_attempt(R"((shard|retry)-\d+)");
            if (folder == artifacts_ && std::regex_match(name, of_stage)) fs::remove(file);
            if (std::regex_match(name, of_attempt)) remove_earlier_reports(file);
            if ((name == "cluster-logs" || name == "kci-" + lane_.provider()) && holds_collected_logs(file))
                remove_tree(file);
        }
    }

    /// Runs the setup and the command once. Returns the stage that came last.
    StageResult attempt(const std::string& suffix, const Environment& environment) {
        const auto script = [&](const std::string& stage, const std::string& text) {
            return take({stage + suffix, {"bash", "-eo", "pipefail", "-c", text}, lane_.timeout}, environment);
        };
        const fs::path folder = environment.at("ARTIFACTS"), logs = folder / "cluster-logs";
        std::error_code shows_in_the_test;
        fs::create_directories(folder, shows_in_the_test);
        StageResult outcome = lane_.setup.empty() ? StageResult() : script("setup", lane_.setup);
        if (outcome.problem.empty()) outcome = script("test", lane_.command);
        if (outcome.problem.empty() || outcome.interrupted) return outcome;
        take({"logs" + suffix, {places_.kci, "logs", logs}, housekeeping_limit}, environment);
        if (const std::string pending = read_file_or_empty(logs / pending_pods_file); !pending.empty())
            amend(outcome.name, [&](StageResult& stage) { stage.output += "\n" + pending; });
        return outcome;
    }

    void amend(const std::string& name, const std::function<void(StageResult&)>& change) {
        const std::scoped_lock lock(guard_);
        for (auto& stage : result_.stages) {
            if (stage.name == name) change(stage);
        }
    }

    bool resets(const std::string& suffix, const Environment& environment) {
        return take({"reset" + suffix, {places_.kci, "reset"}}, environment).problem.empty();
    }

    /// Each retry gets the cluster as `up` left it. False if the cluster must be left alone from now on.
    bool test(const std::string& suffix, Environment environment) {
        const fs::path artifacts = environment.at("ARTIFACTS");
        Strings failed;
        StageResult outcome = attempt(suffix, environment);
        for (int retry = 1; retry <= lane_.retries && !outcome.problem.empty() && !interrupted_; ++retry) {
            const std::string name = fmt::format("retry-{}", retry);
            if (!resets(suffix + "-" + name, environment)) break;
            failed.push_back(outcome.name);
            environment["ARTIFACTS"] = artifacts / name;
            environment["KCI_RETRY"] = std::to_string(retry);
            outcome = attempt(suffix + "-" + name, environment);
        }
        if (outcome.problem.empty()) {
            for (const auto& name : failed) amend(name, [](StageResult& stage) { stage.made_good = true; });
            if (!failed.empty()) flaky_ = true;
            return true;
        }
        if (outcome.name.starts_with("setup")) conclude("setup-failed", lane_not_provisioned);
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
                if (served > 0 && !resets(suffix, environment)) return conclude("up-failed", lane_not_provisioned);
                if (!test(suffix, environment)) return;
            }
        };
        std::vector<std::jthread> threads;
        threads.reserve(clusters.size());
        for (const auto& environment : clusters) threads.emplace_back(serve, environment);
    }

    void remove_copies() const {
        for (const auto& folder : list_directory(scope_)) {
            if (const std::string name = folder.filename(); name.starts_with(copy_prefix) && !includes(retained_, name))
                run_checked({.argv = {places_.kci, "down"}, .environment = of_copy(name)}, [] {});
        }
    }

    void tear_down() {
        const Strings down{places_.kci, "down"};
        try {
            if (!retained_.empty()) write_file(scope_ / retained_marker, join(retained_, "\n"));
            if (!includes(retained_, lane_.provider()) && !passes({"down", down, housekeeping_limit, false})) {
                // With the artifacts' disk full there is no log to write to, and the cluster must go all the same.
                run_checked({.argv = down, .environment = environment_}, [] {});
                result_.stages.back().problem.clear();
                result_.stages.back().status = 0;
            }
            remove_copies();
            if (retained_.empty()) remove_tree(scope_);
        } catch (const std::exception& error) {
            note(fmt::format("[{}] {}\nRemove the cluster with: KUBEVIRTCI_CONFIG_PATH={} kci --prefix {} down",
                             lane_.name, error.what(), scope_.string(), lane_.provider()));
            conclude("down-failed", lane_not_provisioned);
        }
    }

    StageResult take(const LaneStage& stage, const Environment& environment) {
        const std::string shard = environment.contains("KCI_SHARD") ? " " + environment.at("KCI_SHARD") : "";
        StageResult outcome =
            run_stage(stage, environment, scope_, artifacts_ / (stage.name + ".log"), lane_.name + shard);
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
    std::atomic<bool> interrupted_ = false, flaky_ = false;
    Strings retained_;  // the clusters' names
    std::mutex guard_;  // of the result
    LaneResult result_;
};

}  // namespace

LaneResult run_lane(const Lane& lane, const LanePlaces& places, int clusters) {
    return LaneRun(lane, places, clusters).run();
}

}  // namespace kci
