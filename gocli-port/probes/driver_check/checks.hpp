#pragma once

#include "probes/driver_check/trial.hpp"

namespace kci {

/// A check that at most shares the holder's claim disturbs no other such check.
enum class Company { alone, beside_others };

struct DriverCheck {
    std::string name, rule;
    /// It passes by returning, and throws `Violation` or `Inapplicable` otherwise.
    void (*run)(Trial&);
    Company company = Company::alone;
};
using DriverChecks = std::vector<DriverCheck>;

DriverChecks slice_checks();
DriverChecks claim_checks();
DriverChecks report_checks();
DriverChecks restart_checks();
DriverChecks hardware_checks();

/// A new container with the holder's claim sees what the holder saw at its start, and both can use the device.
void expect_sharing(Trial& trial);
/// What the pod's status says of its devices.
Strings health_of(const Json& pod);

}  // namespace kci
