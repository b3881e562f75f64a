#pragma once

#include "lifecycle/up.hpp"
#include "suites/suite_report.hpp"

namespace kci {

struct SuiteOptions {
    TestFilter filter;
    int shard = 1, shards = 1;
    std::optional<int> jobs;
    Repeat repeat = Repeat::usual;
    fs::path folder;  // for the results
    UpOptions up;
    /// If it is set, it gets the chosen tests' names, and nothing runs.
    std::function<void(const Strings&)> list;
    /// The user's settings, with the suite's under them.
    std::function<Settings(const Environment& of_suite)> settings;
};

/// Makes the cluster or checks the one that exists, and runs the tests. However that ends, `report` gets the results
/// of a run that has begun.
void run_suite(const Suite& suite, const SuiteOptions& options, const Folders& folders, const ClusterLocation& location,
               const std::function<void(const SuiteReport&)>& report);

}  // namespace kci
