#pragma once

#include "probes/driver_check/checks.hpp"

namespace kci {

enum class CheckVerdict { passed, failed, skipped };
constexpr auto names_of(CheckVerdict) { return std::array{"passed", "failed", "skipped"}; }

struct CheckResult {
    DriverCheck check;
    CheckVerdict verdict = CheckVerdict::passed;
    std::string detail;  // what was seen, or why it was skipped
    Strings log;
    double seconds = 0;
};

struct CheckReport {
    Subject subject;
    std::vector<CheckResult> results;
    Strings hints;
};

/// In the order of the report.
DriverChecks all_checks();
/// Refuses a name that is no check's. An empty `only` means all but those that run on request.
Strings chosen_checks(const Strings& only, const Strings& also, const Strings& skip);

/// Runs the chosen checks, and leaves the cluster as it found it. The caller holds the cluster's lock.
CheckReport check_installed_driver(const Cluster& cluster, const CheckWishes& wishes, const Strings& chosen);

}  // namespace kci
