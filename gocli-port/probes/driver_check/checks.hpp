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
    bool on_request = false;
};
using DriverChecks = std::vector<DriverCheck>;

DriverChecks slice_checks();
DriverChecks claim_checks();
DriverChecks report_checks();
DriverChecks restart_checks();
DriverChecks hardware_checks();
DriverChecks upheaval_checks();

/// A new container with the holder's claim sees what the holder saw at its start, and both can use the device.
void expect_sharing(Trial& trial, const ContainerView& not_the_drivers = {});
/// Of a container beside one that shares the holder's claim.
ContainerView view_without_claim(Trial& trial);
/// The claim that was prepared before a disruption can be released, and a new one can be prepared.
void expect_turnover(Trial& trial);
/// When the node boots after `end_the_node`, the holder has its device back.
void expect_device_after_boot(Trial& trial, const std::function<void(const Cluster&)>& end_the_node);
/// What the pod's status says of its devices.
Strings health_of(const Json& pod);

}  // namespace kci
