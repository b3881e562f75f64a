#include "jobs/job_executor.hpp"

#include <future>

#include <boost/algorithm/string/replace.hpp>

#include "base/digest.hpp"
#include "documents/embedded.hpp"
#include "jobs/job_pod.hpp"
#include "jobs/job_run.hpp"
#include "lanes/executor.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_pod.hpp"
#include "lanes/lane_run.hpp"
#include "store/shared_cache.hpp"

namespace kci {
namespace {

class JobExecutor final : public LaneExecutor {
  public:
    JobExecutor(Engine& engine, const std::vector<JobTask>& tasks, std::size_t at_once, fs::path scratch,
                fs::path artifacts)
        : engine_(engine),
          tasks_(tasks),
          at_once_(at_once),
          scratch_(std::move(scratch)),
          artifacts_(std::move(artifacts)) {}

    [[nodiscard]] bool fits(std::size_t) const override { return started_.size() - ended_ < at_once_; }
    void start(std::size_t cell) override {
        started_[cell] = std::async(std::launch::async, [this, cell] {
            LaneResult result = run_job(engine_, tasks_[cell], scratch_, artifacts_);
            ++ended_;
            return result;
        });
    }
    LaneResult result(std::size_t cell) override { return started_.at(cell).get(); }

  private:
    Engine& engine_;
    const std::vector<JobTask>& tasks_;
    std::size_t at_once_;
    fs::path scratch_, artifacts_;
    std::atomic<std::size_t> ended_ = 0;
    std::map<std::size_t, std::future<LaneResult>> started_;
};

/// Of the caller's variables only those that do not describe this host.
Environment variables_for(const Lane& cell, const JobOptions& options, const TravellingFiles& travelling) {
    const auto given = [&](const std::string& name) {
        return options.caller.contains(name) ? trim(options.caller.at(name)) : "";
    };
    Environment variables{{"KUBEVIRTCI_BINARY_SOURCE", options.binary_sources.at(cell.name)}};
    for (const std::string name : {"KUBEVIRTCI_OFFLINE", "KUBEVIRTCI_CACHE_FROM", "KUBEVIRTCI_TIMEOUT"}) {
        if (!given(name).empty()) variables[name] = given(name);
    }
    const std::string binary = given("KUBEVIRTCI_BINARY");
    if (!binary.empty() && travelling.files.contains(fs::proximate(binary)))
        variables["KUBEVIRTCI_BINARY"] = "." / fs::proximate(binary);
    return variables;
}

/// Kubernetes would expand $(NAME).
std::string as_text(const std::string& word) { return boost::replace_all_copy(word, "$", "$$"); }

Json pod_for(const Lane& cell, const Grant& grant, const JobOptions& options, const TravellingFiles& travelling) {
    Strings command{"kci", job_command, "run"};
    append(command, cell.shard_flag());
    if (cell.repeat > 0) command.push_back(fmt::format("--repeat={}", cell.repeat));
    append(command, {"--", as_text(from_here(options.lane_file)), cell.name});
    Json pod = pod_spec(grant, cell.ci, options.image, command);
    for (const auto& [name, value] : variables_for(cell, options, travelling))
        pod["containers"][0]["env"].push_back({{"name", name}, {"value", as_text(value)}});
    return pod;
}

/// `all_seconds` is the longest that it may have to wait for room.
Json job_for(const Lane& cell, const Grant& grant, const Engine& engine, std::size_t number, Json pod,
             std::int64_t all_seconds) {
    constexpr int restarts = 3;
    const Json variables{{"name", engine.job_name(number)},
                         {"lane", cell_name(cell)},
                         {"restarts", restarts},
                         {"allSeconds", all_seconds + restarts * grant.minutes * 60}};
    if (!engine.kvm_resource().empty()) pod["containers"][0]["resources"]["limits"][engine.kvm_resource()] = "1";
    Json job = render_template("lanes/sent-job.yaml", variables).front();
    job["spec"]["template"]["spec"].update(pod);
    return job;
}

/// As a local run would report its shards: the first thing to go wrong decides.
LaneResult result_of_lane(const Lane& lane, const Lanes& cells, const std::vector<LaneResult>& results) {
    LaneResult whole{.name = lane.name, .optional = lane.optional, .shards = lane.only_shard > 0 ? 1 : lane.shards};
    for (std::size_t index = 0; index < cells.size(); ++index) {
        const LaneResult& part = results[index];
        if (cells[index].name != lane.name) continue;
        if (part.verdict == "skipped") {
            if (!whole.stages.empty() && whole.status == 0)
                std::tie(whole.verdict, whole.status) = std::pair("interrupted", 128 + SIGINT);
            continue;
        }
        whole.stages.insert(whole.stages.end(), part.stages.begin(), part.stages.end());
        if (whole.status == 0 && (whole.verdict != "flaky" || part.status != 0))
            std::tie(whole.verdict, whole.status) = std::tie(part.verdict, part.status);
    }
    return whole;
}

}  // namespace

std::vector<LaneResult> run_lanes_as_jobs(const Lanes& lanes, const JobOptions& options) {
    const StagedDirectory scratch(options.scratch / ("jobs-" + random_hex(8)));
    // All are packed now, so that the user may edit them while Jobs wait. Lanes with the same files share an archive.
    std::map<TravellingFiles, fs::path> archives;
    std::map<std::string, decltype(archives)::const_iterator> files;
    for (const auto& lane : lanes) {
        in_lane(lane, [&] {
            const auto [entry, is_new] = archives.try_emplace(files_of(lane, options.lane_file, options.artifacts),
                                                              scratch.path() / (lane.name + ".tar"));
            if (is_new) pack_files(entry->second, entry->first);
            files[lane.name] = entry;
        });
    }
    const Lanes cells = cells_of(lanes);
    std::int64_t all_seconds = 0;
    std::vector<Grant> grants;
    for (const auto& cell : cells) all_seconds += grants.emplace_back(grant_of(cell)).minutes * 60;

    Engine engine(options.context, dig(lanes.front().ci, "/nodeSelector"), scratch.path());
    std::vector<JobTask> tasks;
    for (const auto& cell : cells) {
        const auto& [travelling, archive] = *files.at(cell.name);
        const Grant& grant = grants[tasks.size()];
        tasks.push_back(
            {cell, archive,
             job_for(cell, grant, engine, tasks.size() + 1, pod_for(cell, grant, options, travelling), all_seconds)});
    }
    for (const auto& lane : lanes) remove_earlier_reports(lane, options.artifacts / lane.name);
    JobExecutor executor(engine, tasks, options.at_once.value_or(lanes.front().ci.value("concurrency", max_lanes)),
                         scratch.path(), options.artifacts);
    const auto of_cells = run_lanes(cells, executor);
    std::vector<LaneResult> results;
    for (const auto& lane : lanes) results.push_back(result_of_lane(lane, cells, of_cells));
    return results;
}

}  // namespace kci
