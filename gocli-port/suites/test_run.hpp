#pragma once

#include "cluster/cluster.hpp"
#include "suites/ginkgo.hpp"
#include "suites/pace.hpp"

namespace kci {

struct TestRun {
    const Ginkgo& program;
    SuiteResults& results;
    fs::path folder, scratch;
    Pace pace;
    std::function<bool(const std::string& name)> is_known_to_fail;

    /// Runs those that are pending, the serial ones last and alone, and stores each result as it comes. It fails
    /// early if the cluster or the program is of no use any more. Tests that are cut short stay pending.
    void carry_out(std::vector<Test> tests, const ClusterView& cluster);
};

}  // namespace kci
