#pragma once

#include <map>

#include "contract/hardware.hpp"
#include "contract/reports.hpp"
#include "kube/slices.hpp"

/// Who holds which device, worked out from what the API and our driver report.
namespace kci {

struct DeviceSources {
    Json slices, claims;
    std::map<std::string, std::vector<side_channel::ReportedDevice>> reports;  // our driver's, by node
    std::map<std::string, Strings> failed;   // the serials that `device fail` has broken, by node
    std::map<std::string, std::string> vms;  // KubeVirt's, by the namespace/name of their pods
    Offering offering;
    Strings ended_pods;  // a claim or the driver may list one for a while yet
};

struct DeviceRow {
    OfferedDevice device;
    std::string serial, pci_address, uuid;
    std::string health;  // Healthy or Unhealthy; Unknown for another driver's device that has left its slice
    std::string claim;   // namespace/name
    Strings pods;        // likewise
    Strings vms;         // likewise, for those of the pods that run one

    [[nodiscard]] bool held() const { return !claim.empty() || !pods.empty(); }
    [[nodiscard]] std::string holder() const {
        if (!vms.empty()) return "the VM " + join(vms, ", ");
        return pods.empty() ? "the claim " + claim : "the pod " + join(pods, ", ");
    }
};

std::vector<DeviceRow> device_rows(const DeviceSources& sources);

/// KubeVirt's `deviceStatus` for a pod.
Json pod_device_status(const Json& pod, const DeviceSources& sources, const std::vector<DeviceRow>& rows);

/// The claim object behind one of a pod's `resourceClaims` entries.
std::string claim_name(const Json& pod, const Json& entry);
/// Through a claim, or through an extended resource, whose name has a domain.
bool asks_for_devices(const Json& pod);
/// One line, or none.
Strings schedulers_word(const Json& pod);

/// Why a pod that has not started has no device, as far as holders and health tell. Empty for any other pod.
std::string why_pending(const Json& pod, const std::vector<DeviceRow>& rows);

}  // namespace kci
