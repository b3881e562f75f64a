#include "suites/test_run.hpp"

#include <future>
#include <list>

#include "base/digest.hpp"
#include "inspect/logs.hpp"
#include "model/addressing.hpp"
#include "suites/suite_report.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr int most_broken_in_a_row = 3;

/// One run of the program, on a thread of its own.
class Job {
  public:
    Job(const TestRun& run, const Test& chosen, const std::atomic<bool>& abandoned)
        : test(chosen),
          log(run.scratch / (short_digest(test.text()) + ".log")),
          artifacts(run.folder / logs_of_test(test.text())) {
        for (const auto& name : test.names) remove_tree(run.folder / logs_of_test(name));
        fs::create_directories(artifacts);
        results = std::async(std::launch::async, [this, &run, &abandoned] {
            return run.program.run(test, log, artifacts, [&] {
                throw_if_interrupted();
                if (abandoned) fail("the run has ended");
            });
        });
    }

    const Test& test;
    fs::path log, artifacts;
    std::int64_t started = unix_time();
    std::future<std::vector<TestResult>> results;  // the last member, since its end waits for the thread
};

/// A node that does not answer leaves no file. One that has ended stops the run, as its tests have not failed.
std::map<std::string, std::string> journals_since(const ClusterView& cluster, std::int64_t started) {
    std::map<std::string, std::string> journals;
    for (const int node : cluster.record.node_numbers()) {
        if (const auto trouble = cluster.vm(node).trouble()) throw Error(trouble->text());
        failure_of([&] {
            journals[node_name(node) + ".log"] = cluster.allowing(1min).guest(node).run(
                fmt::format("journalctl --since @{} --lines 20000 --output short-iso", started));
        });
    }
    return journals;
}

/// A test program may write the cluster's objects there, as KubeVirt's does with its Secrets.
void redact_files_in(const fs::path& folder) {
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        if (!fs::is_regular_file(entry.symlink_status())) continue;
        const std::string text = read_file(entry), clean = redact(text);
        if (clean != text) write_file(entry, clean, 0644, Durability::cached);
    }
}

void keep_logs(const Job& job, const std::vector<TestResult>& results, const fs::path& folder,
               const ClusterView& cluster) {
    if (std::any_of(results.begin(), results.end(), std::mem_fn(&TestResult::has_failed))) {
        auto logs = journals_since(cluster, job.started);
        hide_secrets_of(cluster.allowing(30s));
        redact_files_in(job.artifacts);
        logs["output.log"] = read_file_or_empty(job.log);
        for (const auto& name : job.test.names) {
            for (const auto& [file, text] : logs)
                write_file(folder / logs_of_test(name) / file, redact(text), 0644, Durability::cached);
        }
    } else {
        remove_tree(job.artifacts);
    }
    fs::remove(job.log);
}

}  // namespace

void TestRun::carry_out(std::vector<Test> tests, const ClusterView& cluster) {
    const auto count_of = [&](bool serial) {
        return static_cast<int>(
            std::count_if(tests.begin(), tests.end(), [&](const Test& test) { return test.serial == serial; }));
    };
    const std::size_t total = tests.size();
    std::erase_if(tests, [&](const Test& test) { return results.pending_among(test.names) == 0; });
    // Tests of one area load the nodes alike, so they are mixed. The long ones start first.
    const auto rank = [](const Test& test) { return std::tuple(test.serial, !test.slow, short_digest(test.text())); };
    std::sort(tests.begin(), tests.end(), [&](const Test& one, const Test& other) { return rank(one) < rank(other); });

    const auto start = Clock::now();
    Estimate estimate{count_of(false), count_of(true)};
    int broken_in_a_row = 0;
    const auto conclude = [&](Job& job) {
        const auto ended = job.results.get();
        keep_logs(job, ended, folder, cluster);
        --(job.test.serial ? estimate.serial : estimate.side_by_side);
        ++estimate.ended;
        estimate.elapsed = seconds_since(start);
        for (std::size_t index = 0; index < ended.size(); ++index) {
            const std::string& name = job.test.names[index];
            TestResult& result = results.tests.at(name);
            result.record(ended[index].state, ended[index].seconds, masked(ended[index].message));
            estimate.seconds_of_ended += result.seconds;
            note(fmt::format("[{}/{}, {}] {} in {:.0f} s: {}", total - estimate.side_by_side - estimate.serial, total,
                             estimate.text(), verdict_on(result, is_known_to_fail(name)), result.seconds,
                             printable(name, 1000)));
        }
        results.write(folder);
        broken_in_a_row = ended.front().state == TestState::broken ? broken_in_a_row + 1 : 0;
        if (broken_in_a_row == most_broken_in_a_row)
            fail("{} tests in a row gave no result, so the others were not started. The last says: {}", broken_in_a_row,
                 ended.front().message);
    };

    std::atomic<bool> abandoned = false;
    std::list<Job> jobs;
    try {
        for (auto next = tests.begin(); next != tests.end() || !jobs.empty(); std::this_thread::sleep_for(50ms)) {
            throw_if_interrupted();
            std::erase_if(jobs, [&](const Job& job) { return !job.results.valid(); });
            if (next != tests.end() &&
                (jobs.empty() || (!next->serial && pace.has_room(static_cast<int>(jobs.size())))))
                jobs.emplace_back(*this, *next++, abandoned);
            for (Job& job : jobs) {
                if (job.results.wait_for(0s) == std::future_status::ready) conclude(job);
            }
        }
    } catch (...) {
        abandoned = true;
        throw;
    }
}

}  // namespace kci
