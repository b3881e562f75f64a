#include "probes/driver_check/checks.hpp"

namespace kci {
namespace {

void slices_are_valid(Trial& trial) {
    Strings nodes;
    for (const auto& node : trial.cluster().api().list("/api/v1/nodes"))
        nodes.push_back(text_at(node, "/metadata/name"));
    Strings faults;
    // A pool is incomplete for a moment whenever it changes.
    if (trial.happens_soon(
            [&] { return (faults = slice_faults(slices_of(trial.cluster(), trial.subject.driver), nodes)).empty(); }))
        return;
    throw Violation(join(faults, "; "));
}

void slices_are_stable(Trial& trial) {
    const auto versions = [&] {
        Strings list;
        for (const auto& slice : slices_of(trial.cluster(), trial.subject.driver))
            list.push_back(fmt::format("{} in version {}", text_at(slice, "/metadata/name"),
                                       text_at(slice, "/metadata/resourceVersion")));
        return join(list, ", ");
    };
    const std::string before = versions();
    if (std::string after; trial.happens_soon([&] { return (after = versions()) != before; }))
        fail<Violation>("the slices were [{}], and seconds later [{}]", before, after);
}

}  // namespace

DriverChecks slice_checks() {
    return {{"slices-valid",
             "Each pool has as many slices as it announces, lists a device once, and is for a node that exists.",
             slices_are_valid},
            {"slices-stable", "Slices are not written again while nothing changes.", slices_are_stable}};
}

}  // namespace kci
